package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// checkCase refuses a key that is a declared property in another letter case.
// To an open schema "Amount" is an extra key, free of the limits on "amount";
// Go's decoder then reads it as that very property.
func checkCase(root, schema *jsonschema.Schema, value any) error {
	if schema == nil {
		return nil
	}
	for _, same := range slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf, []*jsonschema.Schema{definition(root, schema.Ref)}) {
		if err := checkCase(root, same, value); err != nil {
			return err
		}
	}
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			if err := checkCase(root, schema.Items, element); err != nil {
				return err
			}
		}
	case map[string]any:
		return checkKeys(root, schema, value)
	}
	return nil
}

func checkKeys(root, schema *jsonschema.Schema, object map[string]any) error {
	for key, child := range object {
		property, declared := schema.Properties[key]
		if !declared {
			property = schema.AdditionalProperties
			for name := range schema.Properties {
				if strings.EqualFold(name, key) {
					return fmt.Errorf("the key %.60q must be written %q", key, name)
				}
			}
		}
		if err := checkCase(root, property, child); err != nil {
			return err
		}
	}
	return nil
}

// definition follows the references that schema generators write, and no others.
func definition(root *jsonschema.Schema, ref string) *jsonschema.Schema {
	if ref == "#" {
		return root
	}
	if strings.Count(ref, "/") != 2 || strings.ContainsAny(ref, "%~") {
		return nil
	}
	if name, ok := strings.CutPrefix(ref, "#/$defs/"); ok {
		return root.Defs[name]
	}
	return root.Definitions[strings.TrimPrefix(ref, "#/definitions/")]
}
