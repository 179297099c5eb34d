package schema

import "slices"

// checkTagsFirst makes each branch of a union look at its tag, such as
// {"op": {"const": "and"}}, before anything else. The validator takes properties
// in any order, so in a tree of such unions it would descend once for each branch,
// at every level. It does take allOf before properties.
func (g *graph) checkTagsFirst() {
	for _, union := range g.nodes {
		for _, branch := range present(slices.Concat(union.AnyOf, union.OneOf)...) {
			if target := g.targets[branch]; target != nil {
				branch = target
			}
			// A reference or an allOf of its own would still come first.
			if branch.Ref == "" && branch.AllOf == nil {
				g.hoistTags(branch)
			}
		}
	}
}

func (g *graph) hoistTags(branch *node) {
	tags, first := map[string]any{}, &node{Properties: map[string]*node{}}
	for name, property := range branch.Properties {
		if tag, ok := fixedString(property); ok {
			tags[name], first.Properties[name] = tag, &node{Const: &tag}
		}
	}
	if len(tags) > 0 {
		g.tags[branch], branch.AllOf = tags, []*node{first}
	}
}

func fixedString(n *node) (value any, ok bool) {
	switch {
	case n == nil || n.Ref != "":
	case n.Const != nil:
		value = *n.Const
	case len(n.Enum) == 1:
		value = n.Enum[0]
	}
	_, ok = value.(string)
	return value, ok
}

// ruledOut reports whether value carries the tag of another branch than n.
func (g *graph) ruledOut(n *node, value any) bool {
	object, _ := value.(map[string]any)
	for name, tag := range g.tags[n] {
		if given, ok := object[name]; ok && given != tag {
			return true
		}
	}
	return false
}
