package modelserver_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/internal/testkit/modelserver"
)

var toy = modelserver.Toy{Tool: "weather", Arguments: `{"city": "São Paulo"}`, Answer: "It is warm."}

const (
	tools    = `[{"type": "function", "function": {"name": "weather", "description": "Looks outside.", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}}]`
	question = `{"role": "user", "content": "How is the weather?"}`
)

func chat(t *testing.T, server *modelserver.Server, tools string, messages ...string) gjson.Result {
	t.Helper()
	request := fmt.Sprintf(`{"model": %q, "tools": %s, "messages": [%s]}`, modelserver.Model, tools, strings.Join(messages, ","))
	response, err := http.Post(server.BaseURL+"/chat/completions", "application/json", strings.NewReader(request))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	return gjson.GetBytes(body, "choices.0.message")
}

func TestTheToyCallsAndThenAnswers(t *testing.T) {
	for name, start := range map[string]func(testing.TB, modelserver.Toy, ...string) *modelserver.Server{
		"llama.cpp": modelserver.LlamaCPP, "Ollama": modelserver.Ollama,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t, toy)

			reply := chat(t, server, tools, question)
			call := reply.Get("tool_calls.0")
			require.Equal(t, toy.Tool, call.Get("function.name").Str, reply.Raw)
			assert.JSONEq(t, toy.Arguments, call.Get("function.arguments").Str)

			result := fmt.Sprintf(`{"role": "tool", "tool_call_id": %q, "content": "31 C"}`, call.Get("id").Str)
			assert.Equal(t, toy.Answer, chat(t, server, tools, question, reply.Raw, result).Get("content").Str)
			assert.Equal(t, toy.Answer, chat(t, server, "[]", question).Get("content").Str)
		})
	}
}
