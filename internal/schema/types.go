package schema

import (
	"encoding/json"
	"math"
	"strings"
)

// jsonTypes is a set of JSON's types.
type jsonTypes uint8

const (
	typeNull jsonTypes = 1 << iota
	typeBoolean
	typeInteger
	typeFraction
	typeString
	typeArray
	typeObject
	anyType = typeObject<<1 - 1
)

var typesByName = map[string]jsonTypes{
	"null": typeNull, "boolean": typeBoolean, "integer": typeInteger, "number": typeInteger | typeFraction,
	"string": typeString, "array": typeArray, "object": typeObject,
}

func typeOf(value any) jsonTypes {
	switch value := value.(type) {
	case bool:
		return typeBoolean
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return typeFraction
		}
		return typeInteger
	case float64:
		if value != math.Trunc(value) {
			return typeFraction
		}
		return typeInteger
	case string:
		return typeString
	case []any:
		return typeArray
	case map[string]any:
		return typeObject
	}
	return typeNull
}

func (m *mender) allowedByAny(schemas []*node) (allowed jsonTypes) {
	for _, n := range schemas {
		allowed |= m.allowedBy(n)
	}
	return allowed
}

// allowedBy returns at least the types of all values that fit n.
func (m *mender) allowedBy(n *node) jsonTypes {
	allowed, known := m.types[n]
	if known {
		return allowed
	}
	allowed = ownTypes(n)
	for _, part := range append(present(m.targets[n]), n.AllOf...) {
		allowed &= m.allowedBy(part)
	}
	for _, union := range [][]*node{n.AnyOf, n.OneOf} {
		if union != nil {
			allowed &= m.allowedByAny(union)
		}
	}
	m.types[n] = allowed
	return allowed
}

func ownTypes(n *node) (allowed jsonTypes) {
	switch {
	case n.Type != "":
		return typesByName[n.Type]
	case n.Const != nil:
		return typeOf(*n.Const)
	case n.Types == nil && n.Enum == nil:
		return anyType
	}
	for _, name := range n.Types {
		allowed |= typesByName[name]
	}
	for _, value := range n.Enum {
		allowed |= typeOf(value)
	}
	return allowed
}
