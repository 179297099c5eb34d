// Package schema makes JSON Schemas and checks untrusted JSON against them.
package schema

import (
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

// Resolve prepares a schema for Validate. It follows no reference outside the schema.
func Resolve(raw json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	// The validator refuses drafts that it does not know, though the keywords that
	// tools use mean the same in all of them.
	if strings.Contains(schema.Schema, "draft-0") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = ""
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	if loops(&schema) {
		return nil, errors.New("not a usable JSON Schema: each $ref must be a pointer such as #/$defs/name, outside any inner $id, and must not lead straight back to itself")
	}
	return resolved, nil
}

// Validate returns a short error for the model to act on, if data does not fit.
func Validate(schema *jsonschema.Resolved, data json.RawMessage) error {
	var value any
	err := json.Unmarshal(data, &value)
	if err == nil {
		err = schema.Validate(value)
	}
	if err == nil {
		err = checkCase(schema.Schema(), schema.Schema(), value)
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
