package config

import (
	"fmt"
	"maps"
	"slices"
)

// Agent is what a run can ask for by name. What it leaves out is as for a run that names none.
type Agent struct {
	Description string `yaml:"description"`
	// Model is a key under models.
	Model  string `yaml:"model"`
	System string `yaml:"system"`
	// Tools holds names of tools, and keys under tools. Nil is all.
	Tools     []string `yaml:"tools"`
	Delegates []string `yaml:"delegates"`
	MaxSteps  int      `yaml:"max_steps"`
	MaxCost   *float64 `yaml:"max_cost"`
}

// Validate implements [setting.Validator].
func (a *Agent) Validate() error { return checkMaxCost(a.MaxCost) }

// AgentNames returns the keys under agents, sorted.
func (c *Config) AgentNames() []string { return slices.Sorted(maps.Keys(c.Agents)) }

// ChainOf is [Config.Chain] for one of the agents.
func (c *Config) ChainOf(agent string) ([]ModelEntry, error) {
	if key := c.Agents[agent].Value.Model; key != "" {
		return c.chainFrom(c.namedModel(key))
	}
	return c.Chain()
}

// checkAgents finds names that point nowhere. Those of tools must wait until the tools are built.
func (c *Config) checkAgents() error {
	for _, name := range c.AgentNames() {
		agent, line := c.Agents[name].Value, c.Agents[name].Line
		if _, ok := c.Models[agent.Model]; !ok && agent.Model != "" {
			return lineError(line, "agents."+name, fmt.Errorf("model is %.60q, which is no key under models", agent.Model))
		}
		for _, delegate := range agent.Delegates {
			if _, ok := c.Agents[delegate]; !ok {
				return lineError(line, "agents."+name, fmt.Errorf("delegates has %.60q, which is no key under agents", delegate))
			}
		}
	}
	return nil
}
