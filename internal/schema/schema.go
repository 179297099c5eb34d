// Package schema makes JSON Schemas and checks untrusted JSON against them.
package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/toolloop/toolloop/internal/text"
)

// For returns the schema of a Go type.
func For[T any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{
		// By its kind, it would be an array of bytes.
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): {}},
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(schema)
}

const draft07 = "http://json-schema.org/draft-07/schema#"

// Schema is a JSON Schema that is ready for [Validate] and [Mend].
type Schema struct {
	*jsonschema.Resolved
	*graph
}

// Resolve prepares a schema. It follows no reference outside the schema, and
// refuses one that would be costly to check even for a small value.
func Resolve(raw json.RawMessage) (*Schema, error) {
	var root node
	if err := json.Unmarshal(raw, &root); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	// The validator refuses drafts that it does not know, though the keywords that
	// tools use mean the same in all of them.
	if strings.Contains(root.Schema, "draft-0") {
		root.Schema = draft07
	} else {
		root.Schema = ""
	}
	schema, err := resolve(&root)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return schema, nil
}

func resolve(root *node) (*Schema, error) {
	g, err := newGraph(root)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(g.checkExpansion(), g.measurePatterns()); err != nil {
		return nil, err
	}
	g.checkTagsFirst()
	resolved, err := root.Resolve(nil)
	return &Schema{Resolved: resolved, graph: g}, err
}

// Validate returns a short error for the model to act on, if data does not fit
// or would take more than about a second to check.
func Validate(schema *Schema, data json.RawMessage) error {
	var value any
	err := json.Unmarshal(data, &value)
	if err == nil {
		err = schema.checkCost(schema.Schema(), value)
	}
	if err == nil {
		err = schema.Validate(value)
	}
	if err == nil {
		err = schema.checkCase([]*node{schema.Schema()}, value)
	}
	if err == nil {
		return nil
	}
	message := strings.TrimPrefix(err.Error(), "validating root: ")
	// The validator quotes the offending value in the middle, whatever its size.
	const keep = 300
	if len(message) > 2*keep {
		message = text.Clip(message, keep) + "…" + strings.ToValidUTF8(message[len(message)-keep:], "")
	}
	return errors.New(message)
}
