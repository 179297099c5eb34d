package assemble

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/llm"
)

func TestAgentsReachTheWorker(t *testing.T) {
	t.Setenv("SMALL_KEY", "key-of-the-scouts-model")
	a, err := assemble(t, `
model: {provider: anthropic, name: big, price: {input: 3, cached: 0.3, cache_write: 3.75, output: 15}, `+local+`}
models:
  small: {provider: openai-chat, name: s, api_key_env: SMALL_KEY, context_tokens: 8000, fallback: free, price: {input: "1", cached: 0, output: 2}, `+local+`}
  free: {provider: openai-chat, name: f, price: {input: 0, output: 0}, `+local+`}
agents:
  lead: {delegates: [scout], max_cost: 5}
  scout: {description: Reads., model: small, system: Be brief., max_steps: 30}
limits: {max_cost: 7.5, max_depth: 2, max_children: 9}
`)
	require.NoError(t, err)
	options := a.Queues["toolloop"]
	assert.Equal(t, &llm.Price{Input: 3, Cached: 0.3, CacheWrite: 3.75, Output: 15}, options.Price)
	assert.Equal(t, []any{7.5, 2, 9}, []any{options.MaxCost, options.MaxDepth, options.MaxChildren})
	assert.Contains(t, options.Secrets, "key-of-the-scouts-model")

	require.Len(t, options.Agents, 2)
	lead, scout := options.Agents[0], options.Agents[1]
	assert.Nil(t, lead.Model)
	assert.Equal(t, []any{"lead", []string{"scout"}, 5.0}, []any{lead.Name, lead.Delegates, lead.MaxCost})
	assert.Equal(t, []any{"Reads.", "Be brief.", 30, "s", 8000}, []any{scout.Description, scout.System, scout.MaxSteps, scout.ModelName, scout.ContextTokens})
	assert.Zero(t, scout.Price.CacheWrite, "left out, it is the price of input")
	assert.True(t, scout.Price.Cached > 0 && scout.Price.Cached < 1e-100, "a written 0 is free")
	require.Len(t, scout.Fallbacks, 1)
	assert.Equal(t, &llm.Price{}, scout.Fallbacks[0].Price)
}

func TestAKeyStandsForItsTools(t *testing.T) {
	const head = "model: {provider: openai-chat, name: m, " + local + "}\n" +
		"tools:\n  files: {root: .}\n  http_fetch:\n  list_files: {type: files, root: .}\nagents:\n  a:\n"
	for list, want := range map[string][]string{
		"":                               nil,
		"    tools: []":                  {},
		"    tools: # [files]":           {},
		"    tools: [read_file]":         {"read_file"},
		"    tools: [files, http_fetch]": {"read_file", "list_files", "search_files", "http_fetch"},
		"    tools: [list_files]":        {"list_files"},
	} {
		a, err := assemble(t, head+list)
		require.NoError(t, err)
		assert.Equal(t, want, a.Queues["toolloop"].Agents[0].Tools, list)
	}
}
