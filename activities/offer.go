package activities

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/tool"
)

// offer returns the wanted ones among the agent's tools, or all of them for nil.
func (s *Set) offer(wanted []string) []llm.Tool {
	return slices.DeleteFunc(specsOf(s.tools.All()), func(t llm.Tool) bool { return wanted != nil && !slices.Contains(wanted, t.Name) })
}

// checkWanted refuses a name that means nothing to the agent, nor to any that it can delegate to.
func (s *Set) checkWanted(wanted []string) error {
	team := s.team()
	for _, name := range wanted {
		if !slices.ContainsFunc(team, func(a agent) bool { return a.tools.Lookup(name) != nil }) {
			owner := "this worker"
			if s.name != "" {
				owner = "the agent " + s.name
			}
			return invalidInput("%s has no tool %.64q; it has: %s", owner, name, toolNames(specsOf(s.tools.All())))
		}
	}
	return nil
}

func specsOf(tools []*tool.Tool) (specs []llm.Tool) {
	for _, t := range tools {
		specs = append(specs, t.Spec())
	}
	return specs
}

func toolNames(tools []llm.Tool) string {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
