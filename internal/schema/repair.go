package schema

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Repair rewrites, in place, the schema of a tool's arguments where it breaks
// the rules and its meaning is plain. What comes out is draft 2020-12, unless it
// says that it is draft-07. It allows all that the author meant to allow.
func Repair(root map[string]any) {
	repair(root)
	if types, _ := root["type"].([]any); root["type"] == nil || slices.Contains(types, any("object")) {
		root["type"] = "object"
	}
	if version, _ := root["$schema"].(string); strings.Contains(version, "draft-0") {
		root["$schema"] = draft07
	} else {
		delete(root, "$schema")
	}
}

func repair(n map[string]any) {
	// Servers in Go and Python write an unset field as null. It is a value only for these two.
	maps.DeleteFunc(n, func(keyword string, value any) bool {
		return value == nil && keyword != "const" && keyword != "default"
	})
	repairType(n)
	repairBounds(n)
	repairRequired(n)
	for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"} {
		// PHP writes an empty map as [].
		if list, ok := n[keyword].([]any); ok && len(list) == 0 {
			n[keyword] = map[string]any{}
		}
		named, _ := n[keyword].(map[string]any)
		for name, child := range named {
			named[name] = repairChild(child)
		}
	}
	for _, keyword := range []string{
		"allOf", "anyOf", "oneOf", "prefixItems", "items", "additionalItems", "contains", "unevaluatedItems",
		"additionalProperties", "propertyNames", "unevaluatedProperties", "not", "if", "then", "else",
	} {
		if list, ok := n[keyword].([]any); ok {
			for i, child := range list {
				list[i] = repairChild(child)
			}
		} else if child, ok := n[keyword]; ok {
			n[keyword] = repairChild(child)
		}
	}
}

// repairChild also takes null for any value, and a type's name for that type.
func repairChild(child any) any {
	switch child := child.(type) {
	case nil:
		return map[string]any{}
	case string:
		if name := typeName(child); typesByName[name] != 0 {
			return map[string]any{"type": name}
		}
	case map[string]any:
		repair(child)
	}
	return child
}

var typeAliases = map[string]string{
	"int": "integer", "float": "number", "double": "number", "bool": "boolean", "str": "string", "list": "array", "dict": "object",
}

func typeName(written string) string {
	name := strings.ToLower(written)
	if alias, ok := typeAliases[name]; ok {
		return alias
	}
	return name
}

func repairType(n map[string]any) {
	written, isList := n["type"].([]any)
	if name, ok := n["type"].(string); ok {
		written = []any{name}
	}
	if n["nullable"] == true && written != nil && !slices.Contains(written, any("null")) { // OpenAPI 3.0
		written, isList = append(written, "null"), true
	}
	for i, entry := range written {
		if name, ok := entry.(string); ok {
			written[i] = typeName(name)
		}
	}
	switch {
	case written == nil:
	case len(written) == 0 || slices.Contains(written, any("any")) || slices.Contains(written, any("")):
		delete(n, "type")
	case isList:
		n["type"] = written
	default:
		n["type"] = written[0]
	}
}

func repairBounds(n map[string]any) {
	for _, keyword := range []string{"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"} {
		if written, ok := n[keyword].(string); ok {
			if number, err := strconv.ParseInt(written, 10, 64); err == nil {
				n[keyword] = number
			}
		}
	}
	// In draft-04 these are switches on the bound.
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if on, isSwitch := n[exclusive].(bool); isSwitch {
			delete(n, exclusive)
			if on && n[bound] != nil {
				n[exclusive] = n[bound]
				delete(n, bound)
			}
		}
	}
}

// repairRequired moves draft-03's "required": true from each property to the object's list.
func repairRequired(n map[string]any) {
	switch required := n["required"].(type) {
	case bool:
		delete(n, "required")
	case string:
		n["required"] = []any{required}
	}
	properties, _ := n["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property, _ := properties[name].(map[string]any)
		if required, _ := n["required"].([]any); property["required"] == true && !slices.Contains(required, any(name)) {
			n["required"] = append(required, name)
		}
	}
}
