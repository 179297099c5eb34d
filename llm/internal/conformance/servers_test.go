package conformance_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/modelserver"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm"
)

var toy = modelserver.Toy{Tool: "lookup", Arguments: `{"q": "São Paulo"}`, Answer: "<think>Hm.</think>It is warm."}

func connectToy(t *testing.T, url string, edits ...func(*llm.Options)) llm.Model {
	t.Helper()
	return connect(t, modelmock.Chat, url, append(edits, named(modelserver.Model, ""))...)
}

func contextOf(t *testing.T, model llm.Model) int {
	t.Helper()
	size, err := model.(llm.ContextSizer).ContextTokens(t.Context())
	require.NoError(t, err)
	return size
}

// longTask has an old result that takes the toy this many tokens.
func longTask(tokens int) llm.Request {
	req := task()
	req.Messages = append(req.Messages,
		llm.Message{Role: llm.RoleAssistant, Calls: []llm.Call{lookup("old", `{}`)}},
		llm.Message{Role: llm.RoleTool, Results: []llm.Result{{CallID: "old", Content: strings.Repeat("x", tokens)}}},
		llm.Message{Role: llm.RoleAssistant, Text: "Read."}, user("Again."))
	return req
}

func callsAndAnswers(t *testing.T, model llm.Model) {
	t.Helper()
	var live strings.Builder
	req := task()
	req.Tools = append(req.Tools, awkwardTools...)
	req.OnText = func(piece string) { live.WriteString(piece) }
	reply := step(t, model, &req)
	require.Len(t, reply.Message.Calls, 1, reply.Message.Text)
	assert.JSONEq(t, toy.Arguments, reply.Message.Calls[0].Arguments)
	assert.Greater(t, reply.Usage.InputTokens, 500)

	assert.Equal(t, "It is warm.", step(t, model, &req).Message.Text)
	assert.Equal(t, "It is warm.", live.String())

	req.Messages = append(req.Messages[:3], user("Denied: too costly."))
	assert.Equal(t, llm.StopFinished, step(t, model, &req).Stop)
}

func TestRealLlamaCPP(t *testing.T) {
	t.Parallel()
	server := modelserver.LlamaCPP(t, toy, "-c", "4096")
	model := connectToy(t, server.BaseURL)
	assert.Equal(t, 4096, contextOf(t, model))
	assert.Equal(t, 4096, contextOf(t, connectToy(t, server.URL)), "it also serves without /v1")
	callsAndAnswers(t, model)

	_, err := model.Complete(t.Context(), longTask(5000))
	assert.Equal(t, 4096, requireKind(t, llm.Overflow, err).ContextTokens)
}

func TestRealLlamaCPPWithATemplateThatRefusesAUserAfterATool(t *testing.T) {
	t.Parallel()
	template := rig.WriteFile(t, t.TempDir(), "strict.jinja", `{% for m in messages %}
{% if m.role == "user" and m.content == "Denied." and messages[loop.index0 - 1].role == "tool" %}
{{ raise_exception("After the optional system message, conversation roles must alternate user/assistant/user/assistant/...") }}
{% endif %}<|im_start|>{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}{% if add_generation_prompt %}<|answer|>{% endif %}`)
	server := modelserver.LlamaCPP(t, toy, "-c", "4096", "--chat-template-file", template)
	model := connectToy(t, server.BaseURL)
	req := llm.Request{Messages: append(longTask(10).Messages[:3], user("Denied."))}
	assert.Equal(t, "It is warm.", step(t, model, &req).Message.Text)
	assert.Eventually(t, func() bool { return strings.Contains(server.Log(), "roles must alternate") }, rig.Patience, 10*time.Millisecond,
		"the first request was refused")
}

func TestRealOllama(t *testing.T) {
	t.Parallel()
	server := modelserver.Ollama(t, toy)
	model := connectToy(t, server.BaseURL)

	t.Run("its default context is raised", func(t *testing.T) {
		assert.Equal(t, 16384, contextOf(t, model))
		callsAndAnswers(t, model)
		assert.Greater(t, step(t, model, new(longTask(5000))).Usage.InputTokens, 5000, "nothing is cut")
	})
	t.Run("the other formats cut nothing either", func(t *testing.T) {
		responses := connect(t, modelmock.Responses, server.BaseURL, named(modelserver.Model, ""))
		assert.Greater(t, step(t, responses, new(longTask(5000))).Usage.InputTokens, 5000)
		_, err := connect(t, modelmock.Anthropic, server.URL, named(modelserver.Model, "")).Complete(t.Context(), longTask(5000))
		assert.Contains(t, requireKind(t, llm.Rejected, err).Message, "use the provider openai-chat")
	})
	t.Run("an overflow names the fix", func(t *testing.T) {
		small := connectToy(t, server.BaseURL, func(o *llm.Options) { o.ContextTokens = 2048 })
		_, err := small.Complete(t.Context(), longTask(3000))
		failure := requireKind(t, llm.Overflow, err)
		assert.Equal(t, 2048, failure.ContextTokens)
		assert.Contains(t, failure.Message, "context_tokens")
	})
	t.Run("no more than the model was trained for", func(t *testing.T) {
		huge := connectToy(t, server.BaseURL, func(o *llm.Options) { o.ContextTokens = 1 << 20 })
		assert.Equal(t, modelserver.TrainedContext, contextOf(t, huge))
	})
	t.Run("a cut is noticed behind a gateway", func(t *testing.T) {
		target, err := url.Parse(server.URL)
		require.NoError(t, err)
		gateway := http.NewServeMux()
		gateway.Handle("/v1/", httputil.NewSingleHostReverseProxy(target))
		hidden := connectToy(t, listen(t, gateway.ServeHTTP)+"/v1")
		step(t, hidden, new(longTask(100)))
		_, err = hidden.Complete(t.Context(), longTask(10000))
		assert.Contains(t, requireKind(t, llm.Overflow, err).Message, "OLLAMA_CONTEXT_LENGTH")
	})
	t.Run("a model that was not pulled", func(t *testing.T) {
		_, err := connect(t, modelmock.Chat, server.BaseURL).Complete(t.Context(), task())
		assert.Contains(t, requireKind(t, llm.Rejected, err).Message, "test-model")
	})
}

func TestRealOllamaKeepsTheOperatorsContext(t *testing.T) {
	t.Parallel()
	server := modelserver.Ollama(t, toy, "OLLAMA_CONTEXT_LENGTH=6144")
	assert.Equal(t, 6144, contextOf(t, connectToy(t, server.BaseURL)))
}

func TestAnOllamaThatAlwaysCutsIsRefused(t *testing.T) {
	old := canned(t, http.StatusOK, `{"version":"0.11.4","models":[]}`)
	_, err := connectToy(t, old+"/v1").Complete(t.Context(), task())
	assert.Contains(t, requireKind(t, llm.Rejected, err).Message, "upgrade")
}

func TestAHostedServiceIsNeverAskedAboutItself(t *testing.T) {
	for _, baseURL := range []string{"", "https://openrouter.ai/api/v1", "https://api.mistral.ai/v1"} {
		stub := &stubTransport{body: unstreamed[modelmock.Chat]}
		model := connect(t, modelmock.Chat, baseURL, func(o *llm.Options) { o.Transport = stub })
		assert.Zero(t, contextOf(t, model))
		step(t, model, new(task()))
		assert.Len(t, stub.requests, 1)
	}
}

func TestAServersSizeIsRememberedButItsAbsenceIsNot(t *testing.T) {
	var asked atomic.Int32
	model := connectToy(t, listen(t, func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"default_generation_settings":{"n_ctx":8192}}`)
	}))
	assert.Equal(t, []int{0, 8192, 8192}, []int{contextOf(t, model), contextOf(t, model), contextOf(t, model)})
	assert.EqualValues(t, 2, asked.Load())
}
