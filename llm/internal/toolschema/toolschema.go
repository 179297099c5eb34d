// Package toolschema rewrites a tool's JSON Schema into a form that a model
// service accepts.
//
// The result is only what the model reads, and may allow more than the original
// does: calls are checked against the original elsewhere. The order of
// properties and the digits of numbers are kept.
package toolschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/llm"
)

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// Form lists what one service needs. Every form has a root that is a plain
// object with properties, without oneOf, anyOf, allOf, enum, const or not.
type Form struct {
	// MaxTools is the most tools that a request may hold, or 0 for any number.
	MaxTools int
	// PlainNames keeps names outside [a-zA-Z0-9_.-]{1,64} out of properties.
	PlainNames bool
	// Explicit writes {} for the schema true, and gives every array its items.
	Explicit bool
	// SingleType allows no list of types.
	SingleType bool
	// Basic replaces $ref, oneOf and const, which the service would not read.
	Basic bool
}

// Check implements [llm.ToolChecker].
func (f Form) Check(tools []llm.Tool) error {
	var problems []error
	if f.MaxTools > 0 && len(tools) > f.MaxTools {
		problems = append(problems, fmt.Errorf("there are %d tools, and this provider takes at most %d; offer fewer", len(tools), f.MaxTools))
	}
	for _, tool := range tools {
		if !toolName.MatchString(tool.Name) {
			problems = append(problems, fmt.Errorf("the name of tool %q must be 1 to 64 letters, digits, _ or -", tool.Name))
		}
		if _, err := f.Schema(tool); err != nil {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// Schema returns a tool's schema in this form, as the SDKs take it. Its error is
// an [*llm.Error] that names the tool.
func (f Form) Schema(tool llm.Tool) (map[string]any, error) {
	refuse := func(why string) error {
		return &llm.Error{Kind: llm.Rejected, Message: fmt.Sprintf("the schema of tool %q %s", tool.Name, why)}
	}
	// Marshalling gives one spelling, whether or not the schema has been through a payload.
	text, err := json.Marshal(tool.Schema)
	document := gjson.ParseBytes(text)
	if len(tool.Schema) > 0 && (err != nil || (!document.IsObject() && document.Type != gjson.Null)) {
		return nil, refuse("is not a JSON object")
	}
	if !mayBeObject(document) {
		return nil, refuse("must have the type object")
	}
	r := &rewriter{Form: f, document: document, following: map[string]bool{}, budget: maxWork}
	root := r.rewrite(r.flatRoot())
	if r.budget < 0 {
		return nil, refuse("is too large once its references are followed")
	}
	schema := map[string]any{"properties": struct{}{}}
	for _, key := range root.keys {
		schema[key] = json.RawMessage(root.values[key])
	}
	schema["type"] = "object"
	return schema, nil
}

func mayBeObject(schema gjson.Result) bool {
	types := schema.Get("type").Array()
	for _, name := range types {
		if name.Str == "object" {
			return true
		}
	}
	return len(types) == 0
}
