package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/schema"
)

func validate(t *testing.T, definition, value string) error {
	t.Helper()
	resolved, err := schema.Resolve(json.RawMessage(definition))
	require.NoError(t, err, definition)
	return schema.Validate(resolved, json.RawMessage(value))
}

func looping() []string {
	return []string{
		`{"$ref":"#"}`,
		`{"allOf":[{"$ref":"#"}]}`,
		`{"AllOf":[{"$REF":"#"}]}`,
		`{"not":{"$ref":"#/not"}}`,
		`{"if":true,"then":{"$ref":"#"}}`,
		`{"dependentSchemas":{"a":{"$ref":"#"}}}`,
		`{"$schema":"http://json-schema.org/draft-07/schema#","dependencies":{"a":{"$ref":"#"}}}`,
		`{"properties":{"a":{"$ref":"#/$defs/b"}},"$defs":{"b":{"$ref":"#/$defs/c"},"c":{"anyOf":[{"$ref":"#/$defs/b"}]}}}`,
		`{"$defs":{"a/b":{"$ref":"#/$defs/a~1b"}}}`,
		`{"$anchor":"top","$ref":"#top"}`,
		`{"$dynamicAnchor":"top","$dynamicRef":"#top"}`,
		`{"properties":{"a":{"$id":"https://schemas.example/a","$ref":"#"}}}`,
	}
}

func TestReferenceLoopsAreRefused(t *testing.T) {
	for _, definition := range looping() {
		_, err := schema.Resolve(json.RawMessage(definition))
		assert.ErrorContains(t, err, "lead straight back", definition)
	}
}

func TestUnusableSchemasAreRefused(t *testing.T) {
	for _, definition := range []string{``, `[]`, `{"type":5}`, `{"pattern":"("}`, `{"$ref":"#/$defs/missing"}`, `{"$ref":"https://schemas.example/a"}`, `{"properties":{"a":null}}`} {
		_, err := schema.Resolve(json.RawMessage(definition))
		assert.ErrorContains(t, err, "JSON Schema", definition)
	}
}

func TestRecursionThroughTheValueIsAllowed(t *testing.T) {
	for _, tree := range []string{
		`{"type":"object","properties":{"child":{"$ref":"#"}}}`,
		`{"$id":"https://schemas.example/tree","type":"object","properties":{"child":{"$ref":"#"}}}`,
		`{"$ref":"#/$defs/node","$defs":{"node":{"type":"object","properties":{"child":{"$ref":"#/$defs/node"}}}}}`,
		`{"$schema":"http://json-schema.org/draft-04/schema#","type":"object","properties":{"child":{"$ref":"#/definitions/n"}},"definitions":{"n":{"$ref":"#"}}}`,
		`{"$schema":"https://json-schema.org/draft/2019-09/schema","type":"object","properties":{"child":{"$ref":"#"}}}`,
	} {
		assert.NoError(t, validate(t, tree, `{"child":{"child":{}}}`), tree)
		assert.Error(t, validate(t, tree, `{"child":{"child":1}}`), tree)
	}
}

func TestAnotherLetterCaseDoesNotDodgeALimit(t *testing.T) {
	const limited = `{"properties":{"amount":{"maximum":100}}}`
	for definition, value := range map[string]string{
		limited:                     `{"Amount":999}`,
		`{"items":` + limited + `}`: `[{"AMOUNT":999}]`,
		`{"properties":{"a":{"anyOf":[{"$ref":"#/$defs/a"}]}},"$defs":{"a":` + limited + `}}`: `{"a":{"Amount":999}}`,
	} {
		resolved, err := schema.Resolve(json.RawMessage(definition))
		require.NoError(t, err)
		var decoded any
		require.NoError(t, json.Unmarshal([]byte(value), &decoded))
		require.NoError(t, resolved.Validate(decoded), "the schema alone lets it through")
		assert.ErrorContains(t, validate(t, definition, value), `must be written "amount"`)
	}
	assert.NoError(t, validate(t, limited, `{"amount":5,"notes":{"Amount":999}}`))
}

func TestAnErrorIsShortWhateverTheValue(t *testing.T) {
	err := validate(t, `{"properties":{"n":{"type":"integer"}}}`, `{"n":"`+strings.Repeat("é", 50_000)+`"}`)
	require.ErrorContains(t, err, "/properties/n")
	assert.ErrorContains(t, err, `want "integer"`)
	assert.Less(t, len(err.Error()), 700)
}

func TestARawFieldTakesAnyValue(t *testing.T) {
	definition, err := schema.For[struct {
		Data json.RawMessage `json:"data"`
	}]()
	require.NoError(t, err)
	assert.NoError(t, validate(t, string(definition), `{"data":{"a":"b"}}`))
	assert.Error(t, validate(t, string(definition), `{}`))
}

// FuzzResolve fails by a crash: a loop that is missed overflows the stack.
func FuzzResolve(f *testing.F) {
	for _, definition := range append(looping(), `{"properties":{"a":{"$ref":"#"}}}`) {
		f.Add(definition, `{"a":{"a":[1]}}`)
	}
	f.Fuzz(func(t *testing.T, definition, value string) {
		if resolved, err := schema.Resolve(json.RawMessage(definition)); err == nil && schema.Validate(resolved, json.RawMessage(value)) == nil {
			require.True(t, json.Valid([]byte(value)))
		}
	})
}
