package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/toolloop/toolloop/internal/schema"
	"github.com/toolloop/toolloop/internal/text"
)

// Arguments are a call's arguments once they have passed the tool's schema.
type Arguments struct {
	// JSON is the canonical form, which is both shown to an approver and run.
	JSON json.RawMessage
	// Preview is their gist on one line.
	Preview string
	// Private says that the call reads private data.
	Private bool
}

// Check validates what a model or an approver wrote. Its error is meant for them.
func (t *Tool) Check(written string) (Arguments, error) {
	if strings.TrimSpace(written) == "" {
		written = "{}"
	}
	canonical, err := schema.Canonical([]byte(written))
	if err != nil {
		return Arguments{}, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(canonical, &fields) != nil || fields == nil {
		return Arguments{}, errors.New("the arguments must be a JSON object")
	}
	if err = schema.Validate(t.schema, canonical); err != nil {
		// Models often write null for an optional argument that they mean to leave out.
		canonical = withoutNulls(fields)
		err = schema.Validate(t.schema, canonical)
	}
	if err == nil {
		err = t.checkPositional(fields)
	}
	private := false
	if err == nil && t.inspect != nil {
		private, err = t.inspect(canonical)
	}
	if err != nil {
		return Arguments{}, fmt.Errorf("invalid arguments for %s: %s", t.spec.Name, text.Line(err.Error(), 700))
	}
	return Arguments{JSON: canonical, Preview: preview(t.schema.Schema().Required, fields, canonical), Private: private || t.policy.Private}, nil
}

func withoutNulls(fields map[string]json.RawMessage) json.RawMessage {
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	encoded, _ := json.Marshal(fields)
	canonical, _ := schema.Canonical(encoded)
	return canonical
}

func schemaOf[In any]() (json.RawMessage, error) {
	raw, err := schema.For[In]()
	if err != nil {
		return nil, fmt.Errorf("the argument type has no schema: %w", err)
	}
	return raw, nil
}

func resolveSchema(raw json.RawMessage) (*schema.Schema, error) {
	resolved, err := schema.Resolve(raw)
	if err != nil {
		return nil, fmt.Errorf("the schema is %w", err)
	}
	if resolved.Schema().Type != "object" {
		return nil, errors.New(`the arguments must be a struct, or have a schema of type "object"`)
	}
	return resolved, nil
}
