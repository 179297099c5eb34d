package activities

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/tool"
)

// Agent is a model, a prompt, tools and limits, which a run can ask for by name.
// Guards, approvers and each tool's policy are the worker's, whichever agent runs.
type Agent struct {
	// Name is 1 to 64 letters, digits, _ or -.
	Name string
	// Description tells the agents that may delegate to this one what it is for.
	Description string

	// These are as in [Options]. With no Model, all of them are the worker's.
	Model         llm.Model
	ModelName     string
	Vision        bool
	ContextTokens int
	Price         *llm.Price
	Fallbacks     []Fallback

	// System is by default the worker's.
	System string
	// Tools names those of the worker's tools that the agent has. Nil is all, and an empty list none.
	Tools []string
	// Delegates names the agents that it may hand a task to, with the tool "delegate".
	Delegates []string
	// MaxSteps and MaxCost are by default the worker's, and cannot be above them.
	MaxSteps int
	MaxCost  float64
}

// agent is the part of a [Set] that differs between agents. The default one has no name.
type agent struct {
	name      string
	options   Options
	models    []*candidate
	tools     *tool.Registry
	delegates []string
}

var validAgentName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// newAgents builds the named agents from the default one.
func newAgents(base agent) (agents []agent, problems error) {
	for i, a := range base.options.Agents {
		built, err := newAgent(base, a)
		if slices.ContainsFunc(base.options.Agents[:i], func(earlier Agent) bool { return earlier.Name == a.Name }) {
			err = errors.New("it is defined twice")
		}
		if err != nil {
			problems = errors.Join(problems, &AgentError{Name: a.Name, Err: err})
		}
		agents = append(agents, built)
	}
	return agents, problems
}

// AgentError is a mistake in the definition of an agent.
type AgentError struct {
	Name string
	Err  error
}

func (e *AgentError) Error() string { return fmt.Sprintf("agent %.64q: %v", e.Name, e.Err) }
func (e *AgentError) Unwrap() error { return e.Err }

func newAgent(base agent, a Agent) (_ agent, err error) {
	built := agent{name: a.Name, models: base.models, delegates: a.Delegates}
	if built.options, err = a.applyTo(base.options); err != nil {
		return built, err
	}
	tools, err := a.pickTools(base)
	if err != nil {
		return built, err
	}
	if a.Model != nil {
		if built.models, err = newCandidates(built.options, tools); err != nil {
			return built, err
		}
	}
	built.tools, err = tool.NewRegistry(tools...)
	return built, err
}

func (a Agent) applyTo(o Options) (Options, error) {
	switch {
	case !validAgentName.MatchString(a.Name):
		return o, errors.New("a name is 1 to 64 letters, digits, _ or -")
	case o.Model == nil:
		return o, errors.New("a worker with agents needs a model of its own, for the runs that name none")
	case a.MaxSteps > o.MaxSteps:
		return o, fmt.Errorf("max_steps is %d, and the worker allows at most %d", a.MaxSteps, o.MaxSteps)
	case o.MaxCost > 0 && a.MaxCost > o.MaxCost:
		return o, fmt.Errorf("max_cost is %v, and the worker allows at most %v", a.MaxCost, o.MaxCost)
	case a.Model == nil && (a.ModelName != "" || a.Vision || a.ContextTokens != 0 || a.Price != nil || len(a.Fallbacks) > 0):
		return o, errors.New("it has a model's settings, and no model")
	case a.Model != nil:
		o.Model, o.ModelName, o.Vision, o.ContextTokens, o.Price, o.Fallbacks = a.Model, a.ModelName, a.Vision, a.ContextTokens, a.Price, a.Fallbacks
	}
	o.System, o.MaxSteps, o.MaxCost = cmp.Or(a.System, o.System), cmp.Or(a.MaxSteps, o.MaxSteps), cmp.Or(a.MaxCost, o.MaxCost)
	return o, o.Validate()
}

func (a Agent) pickTools(base agent) ([]*tool.Tool, error) {
	for _, name := range a.Tools {
		if base.tools.Lookup(name) == nil {
			return nil, fmt.Errorf("the worker has no tool %.64q; it has: %s", name, toolNames(specsOf(base.tools.All())))
		}
	}
	tools := slices.DeleteFunc(base.tools.All(), func(t *tool.Tool) bool { return a.Tools != nil && !slices.Contains(a.Tools, t.Spec().Name) })
	if len(a.Delegates) == 0 {
		return tools, nil
	}
	delegate, err := newDelegateTool(a.Delegates, base.options)
	return append(tools, delegate), err
}

// as returns the worker's activities as they are for one agent.
func (s *Set) as(a agent) *Set {
	view := *s
	view.agent = a
	return &view
}

// named is [Set.as] for the agent that a run asks for.
func (s *Set) named(name string) (*Set, error) {
	if name == "" {
		return s, nil
	}
	i := slices.IndexFunc(s.agents, func(a agent) bool { return a.name == name })
	if i < 0 {
		return nil, invalidInput("this worker has no agent %.64q; it has: %s", name, agentNames(s.options.Agents))
	}
	return s.as(s.agents[i]), nil
}

// team returns the agent of s, and every agent that a task can reach from it.
func (s *Set) team() []agent {
	team := []agent{s.agent}
	for i := 0; i < len(team); i++ {
		for _, a := range s.agents {
			if slices.Contains(team[i].delegates, a.name) && !slices.ContainsFunc(team, func(member agent) bool { return member.name == a.name }) {
				team = append(team, a)
			}
		}
	}
	return team
}

func agentNames(agents []Agent) string {
	var names []string
	for _, a := range agents {
		names = append(names, a.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
