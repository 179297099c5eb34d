package toolschema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/toolschema"
)

var everything = toolschema.Form{PlainNames: true, Explicit: true, SingleType: true, Basic: true}

func rewrite(t *testing.T, form toolschema.Form, schema string) string {
	t.Helper()
	fields, err := form.Schema(llm.Tool{Name: "f", Schema: []byte(schema)})
	require.NoError(t, err)
	text, err := json.Marshal(fields)
	require.NoError(t, err)
	return string(text)
}

func TestForms(t *testing.T) {
	cases := map[string]struct {
		form        toolschema.Form
		given, want string
	}{
		"alternatives": {
			given: `{"oneOf":[{"properties":{"op":{"const":"a"},"x":{}},"required":["op","x"]},{"type":"null"},
				{"properties":{"op":{"const":"b"},"y":{"$ref":"#/oneOf/0/properties/op"}},"required":["op"]}]}`,
			want: `{"properties":{"op":{"anyOf":[{"const":"a"},{"const":"b"}]},"x":{},"y":{"const":"a"}},"required":["op"]}`,
		},
		"allOf with a reference": {
			given: `{"properties":{"a":{"type":"string"}},"allOf":[{"$ref":"#/$defs/a~1b"}],"$defs":{"a/b":{"properties":{"a":{"minLength":1}},"required":["a"]}}}`,
			want:  `{"properties":{"a":{"type":"string","minLength":1}},"required":["a"]}`,
		},
		"one of two is required": {
			given: `{"properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`,
			want:  `{"properties":{"a":{},"b":{}}}`,
		},
		"odd names": {
			toolschema.Form{PlainNames: true},
			`{"properties":{"$top":{"type":"integer"},"a.b":true},"required":["$top"]}`,
			`{"properties":{"a.b":true},"patternProperties":{"^\\$top$":{"type":"integer"}},"required":["$top"]}`,
		},
		"booleans and bare arrays": {
			toolschema.Form{Explicit: true},
			`{"properties":{"a":true,"b":false,"c":{"type":"array","default":[true]},"d":{"additionalProperties":false}}}`,
			`{"properties":{"a":{},"c":{"type":"array","default":[true],"items":{}},"d":{"additionalProperties":false}}}`,
		},
		"lists of types": {
			toolschema.Form{SingleType: true},
			`{"properties":{"type":{"type":["null","array"],"items":{"type":["string","array"],"items":{}}}}}`,
			`{"properties":{"type":{"type":"array","nullable":true,"items":{"anyOf":[{"type":"string"},{"type":"array","items":{}}]}}}}`,
		},
		"references, also in a cycle": {
			toolschema.Form{Basic: true},
			`{"properties":{"a":{"$ref":"#/$defs/n","description":"Own."}},"$defs":{"n":{"oneOf":[{"const":1},{"$ref":"#/$defs/n"}]}}}`,
			`{"properties":{"a":{"description":"Own.","anyOf":[{"enum":[1]},{}]}}}`,
		},
	}
	for name, c := range cases {
		got := gjson.Get(rewrite(t, c.form, c.given), "{properties,patternProperties,required,oneOf,anyOf,allOf}")
		assert.JSONEq(t, c.want, got.Raw, name)
	}
}

func TestTheModelReadsWhatLeftTheRoot(t *testing.T) {
	got := rewrite(t, toolschema.Form{}, `{"description":"Mine.","not":{"required":["a"]}}`)
	assert.Equal(t, `Mine. The arguments must also match: {"not":{"required":["a"]}}`, gjson.Get(got, "description").Str)
}

func TestAPlainSchemaKeepsItsOrderAndDigits(t *testing.T) {
	const schema = `{"properties":{"z":{"type":"integer","maximum":9007199254740993},"a":{"enum":["x"]}},"required":["z","a"],"type":"object"}`
	assert.Equal(t, schema, rewrite(t, everything, schema))
}

func TestReferencesThatDoubleAreRefused(t *testing.T) {
	var defs []string
	for i := range 40 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	for _, root := range []string{`"$ref":"#/$defs/d0"`, `"properties":{"a":{"$ref":"#/$defs/d0"}}`} {
		err := everything.Check([]llm.Tool{{Name: "f", Schema: []byte(`{` + root + `,"$defs":{` + strings.Join(defs, ",") + `}}`)}})
		assert.ErrorContains(t, err, `tool "f" is too large`)
	}
}

func FuzzTheResultIsJSONWithAPlainRoot(f *testing.F) {
	f.Add(`{"anyOf":[{"$ref":"#"},{"properties":{"a b":{"type":["array",1],"const":2}},"required":["a b"]}],"$defs":{"a":true}}`)
	f.Add(`{"$ref":"#/$defs/a","$defs":{"a":{"oneOf":[true],"items":[false],"properties":7}}}`)
	f.Add(`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/b"},"b":{"enum":[{}]}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		fields, err := everything.Schema(llm.Tool{Schema: []byte(schema)})
		if err != nil {
			return
		}
		text, err := json.Marshal(fields)
		require.NoError(t, err)
		assert.Equal(t, "{}", gjson.GetBytes(text, "{oneOf,anyOf,allOf,enum,const,not}").Raw)
	})
}
