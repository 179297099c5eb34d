package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/schema"
)

// chain returns n definitions of the given shape, in which NEXT refers to the one after.
func chain(n int, shape, last string) string {
	var defs strings.Builder
	for i := range n {
		fmt.Fprintf(&defs, `"d%d":%s,`, i, strings.ReplaceAll(shape, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":%s}}`, &defs, n, last)
}

func nested(depth int, before, inmost, after string) string {
	return strings.Repeat(before, depth) + inmost + strings.Repeat(after, depth)
}

func repeated(n int, item string) string { return strings.Repeat(item+",", n-1) + item }

func TestASchemaThatDoublesItsWorkIsRefused(t *testing.T) {
	for _, shape := range []string{
		`{"allOf":[NEXT,NEXT]}`, `{"anyOf":[NEXT,NEXT]}`, `{"oneOf":[NEXT,{"not":NEXT}]}`, `{"if":NEXT,"then":NEXT}`,
		`{"dependentSchemas":{"a":NEXT,"b":NEXT}}`, `{"AllOf":[NEXT],"anyOf":[NEXT]}`,
	} {
		_, err := schema.Resolve(json.RawMessage(chain(40, shape, `{}`)))
		assert.ErrorContains(t, err, "more than 10000 checks of one value", shape)
	}
	_, err := schema.Resolve(json.RawMessage(`{"pattern":"` + strings.Repeat("(.?){1000}", 500) + `"}`))
	assert.ErrorContains(t, err, "patterns are too large")
}

func TestAValueThatWouldTakeTooLongIsRefused(t *testing.T) {
	const self, viaA = `{"$ref":"#"}`, `{"properties":{"a":{"$ref":"#"}}}`
	objects, arrays, long := nested(60, `{"a":`, "1", "}"), nested(60, "[", "1", "]"), `"`+strings.Repeat("x", 100_000)+`"`
	for definition, value := range map[string]string{
		`{"allOf":[` + viaA + `,` + viaA + `]}`:                                     objects,
		`{"type":"object","anyOf":[` + viaA + `,` + viaA + `]}`:                     objects,
		`{"properties":{"a":` + self + `},"patternProperties":{"^a":` + self + `}}`: objects,
		`{"additionalProperties":{"if":` + self + `,"then":` + self + `}}`:          objects,
		`{"items":` + self + `,"contains":` + self + `}`:                            arrays,
		chain(40, `{"items":{"allOf":[NEXT,NEXT]}}`, `{}`):                          arrays,
		chain(10, `{"anyOf":[NEXT,NEXT]}`, `{"type":"null"}`):                       long,
		`{"pattern":"` + strings.Repeat("(.?){1000}", 50) + `y"}`:                   long,
		`{"items":{"allOf":[` + repeated(5000, `{"minimum":0}`) + `]}}`:             "[" + repeated(20_000, "1") + "]",
	} {
		assert.ErrorContains(t, validate(t, definition, value), "would take too long", "%.100s", definition)
	}
	assert.NoError(t, validate(t, `{"allOf":[`+viaA+`,`+viaA+`]}`, nested(8, `{"a":`, "1", "}")), "a shallow value is still checked")
}

func TestLargeOrdinarySchemasAndValuesPass(t *testing.T) {
	var operators, properties, fields []string
	for i := range 200 {
		operators = append(operators, fmt.Sprintf(`{"type":"object","properties":{"op":{"const":"op%d"},"args":{"items":{"$ref":"#"}}},"required":["op"]}`, i))
		properties = append(properties, fmt.Sprintf(`"p%d":{"anyOf":[{"type":"string","pattern":"^\\w{1,64}$"},{"type":"null"}]}`, i))
		fields = append(fields, fmt.Sprintf(`"p%d":"value"`, i))
	}
	expression := `{"oneOf":[` + strings.Join(operators, ",") + `]}`
	require.NoError(t, validate(t, expression, nested(30, `{"op":"op7","args":[`, `{"op":"op1"}`, "]}")))
	require.ErrorContains(t, validate(t, expression, nested(30, `{"op":"op7","args":[`, `{"op":"none"}`, "]}")), "oneOf")

	table := `{"items":{"properties":{` + strings.Join(properties, ",") + `}}}`
	require.NoError(t, validate(t, table, "["+repeated(50, "{"+strings.Join(fields, ",")+"}")+"]"))

	anyJSON := `{"anyOf":[{"type":"string"},{"type":"number"},{"type":"null"},{"type":"array","items":{"$ref":"#"}},{"type":"object","additionalProperties":{"$ref":"#"}}]}`
	require.NoError(t, validate(t, anyJSON, nested(5, `{"a":[`, repeated(4000, `{"id":1,"tags":["a","b"]}`), "]}")))
}
