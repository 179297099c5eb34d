package tool

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Registry is a set of well-defined tools with distinct names.
type Registry struct {
	tools []*Tool
}

// NewRegistry reports every bad definition and every repeated name.
func NewRegistry(tools ...*Tool) (*Registry, error) {
	if slices.Contains(tools, nil) {
		return nil, errors.New("a tool is nil")
	}
	sorted := slices.SortedStableFunc(slices.Values(tools), func(a, b *Tool) int { return compareName(a, b.spec.Name) })
	var problems []error
	for i, t := range sorted {
		if t.err != nil {
			problems = append(problems, fmt.Errorf("tool %q: %w", t.spec.Name, t.err))
		} else if i > 0 && sorted[i-1].spec.Name == t.spec.Name {
			problems = append(problems, fmt.Errorf("tool %q is defined twice", t.spec.Name))
		}
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return &Registry{tools: sorted}, nil
}

// Lookup returns the tool of that name, or nil.
func (r *Registry) Lookup(name string) *Tool {
	if i, found := slices.BinarySearchFunc(r.tools, name, compareName); found {
		return r.tools[i]
	}
	return nil
}

// All returns the tools in order of name.
func (r *Registry) All() []*Tool { return slices.Clone(r.tools) }

func compareName(t *Tool, name string) int { return strings.Compare(t.spec.Name, name) }
