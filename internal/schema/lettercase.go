package schema

import (
	"fmt"
	"strings"
)

// checkCase refuses a key that is a declared property in another letter case.
// To an open schema "Amount" is an extra key, free of the limits on "amount";
// Go's decoder then reads it as that very property.
func (g *graph) checkCase(schemas []*node, value any) error {
	switch value := value.(type) {
	case []any:
		schemas = g.describing(schemas, value)
		for i, element := range value {
			if err := g.checkCase(ofItem(schemas, i), element); err != nil {
				return err
			}
		}
	case map[string]any:
		schemas = g.describing(schemas, value)
		for key, child := range value {
			if name := otherCase(schemas, key); name != "" {
				return fmt.Errorf("the key %.60q must be written %q", key, name)
			}
			if err := g.checkCase(ofProperty(schemas, key), child); err != nil {
				return err
			}
		}
	}
	return nil
}

// otherCase returns a property that differs from key in letter case only, from a
// schema that lacks key itself.
func otherCase(schemas []*node, key string) string {
	for _, n := range schemas {
		if n.Properties[key] != nil {
			continue
		}
		for name := range n.Properties {
			if strings.EqualFold(name, key) {
				return name
			}
		}
	}
	return ""
}
