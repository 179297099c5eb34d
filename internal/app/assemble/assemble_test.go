package assemble

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/worker"
)

func assemble(t *testing.T, file string) (*Assembly, error) {
	path := filepath.Join(t.TempDir(), "toolloop.yaml")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	c, err := config.Load(path)
	require.NoError(t, err)
	a, err := New(t.Context(), c, nil, slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, a.Close()) })
	}
	return a, err
}

// Nothing is sent to this address.
const local = "base_url: 'http://127.0.0.1:1'"

func TestModelsAndLimitsReachTheWorker(t *testing.T) {
	a, err := assemble(t, `
model: {provider: anthropic, name: big, fallback: mirror, `+local+`}
models:
  mirror: {provider: anthropic, name: big, fallback: spare, `+local+`}
  spare: {provider: openai-chat, name: small, context_tokens: 8000, `+local+`}
  unused: {provider: openai, name: other, api_key_env: A_VARIABLE_THAT_IS_NOT_SET}
limits: {tool_memory_mb: 64}
`)
	require.NoError(t, err)
	options := a.Queues["toolloop"]
	assert.Equal(t, "big", options.ModelName)
	assert.True(t, options.Vision)
	assert.Equal(t, 64, options.ToolMemoryMB)
	for i := range options.Fallbacks {
		options.Fallbacks[i].Model = nil
	}
	assert.Equal(t, []activities.Fallback{{Name: "big (models.mirror)", Vision: true}, {Name: "small", ContextTokens: 8000}}, options.Fallbacks)
}

func TestMistakesFoundAtStartNameTheirLine(t *testing.T) {
	const head = "model: {provider: openai-chat, name: m, fallback: b, " + local + "}\nmodels:\n  b: {provider: openai-chat, name: n, " + local
	for rest, want := range map[string]string{
		", context_tokens: 10}":                       "line 3: models.b: the model's context must be",
		"}\nwebhook: {url: nowhere, format: slack}":   "line 4: webhook: ",
		"}\ntools:\n  http_fetch: {require_by: true}": "line 5: tools.http_fetch: ",
	} {
		_, err := assemble(t, head+rest)
		assert.ErrorContains(t, err, want)
	}
}

// takesNoFetch is a provider that refuses one tool.
type takesNoFetch struct{ llm.Model }

func (takesNoFetch) CheckTools(tools []llm.Tool) error {
	if tools[0].Name == "http_fetch" {
		return errors.New("no fetching")
	}
	return nil
}

func TestEachToolIsCheckedAloneForEveryModel(t *testing.T) {
	a, err := assemble(t, "model: {provider: openai-chat, name: m, "+local+"}\ntools:\n  files: {root: .}\n  http_fetch:\n")
	require.NoError(t, err)
	options := worker.Options{Fallbacks: []activities.Fallback{{Name: "spare", Model: takesNoFetch{}}}}
	require.NoError(t, a.addTool(t.Context(), &options, a.config.Tools[0], false))
	assert.ErrorContains(t, a.addTool(t.Context(), &options, a.config.Tools[1], false), "line 4: tools.http_fetch: for the fallback spare: no fetching")
}

func TestTheModelIsToldWhatKillsAProgram(t *testing.T) {
	a, err := assemble(t, "model: {provider: openai-chat, name: m, "+local+"}\ntools:\n  code_exec: {task_queue: far, timeout: 7s, memory_mb: 99, description: Be brief.}\n")
	require.NoError(t, err)
	assert.Regexp(t, "killed after 7s, past 99 MB.* It has no network. Be brief.", a.Queues["toolloop"].Tools[0].Spec().Description)
}
