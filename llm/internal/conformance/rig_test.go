// Package conformance_test holds what every provider must do, checked against
// loopback servers in each wire format.
package conformance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/anthropic"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/llm/openai"
)

const testKey = "sk-test-4f9c1e7b2a6d8035"

var formats = []modelmock.Format{modelmock.Chat, modelmock.Responses, modelmock.Anthropic}

func forEachFormat(t *testing.T, test func(*testing.T, modelmock.Format)) {
	t.Helper()
	for _, format := range formats {
		t.Run(string(format), func(t *testing.T) { test(t, format) })
	}
}

func construct(format modelmock.Format, opts llm.Options) (llm.Model, error) {
	switch format {
	case modelmock.Chat:
		return openai.NewChat(opts)
	case modelmock.Responses:
		return openai.NewResponses(opts)
	}
	return anthropic.New(opts)
}

func connect(tb testing.TB, format modelmock.Format, url string, edits ...func(*llm.Options)) llm.Model {
	tb.Helper()
	opts := llm.Options{Model: "test-model", BaseURL: url, APIKey: testKey}
	for _, edit := range edits {
		edit(&opts)
	}
	model, err := construct(format, opts)
	require.NoError(tb, err)
	return model
}

// serve puts a model behind a strict server and returns the provider in front of it.
func serve(t *testing.T, format modelmock.Format, behind llm.Model, options ...modelmock.Option) (llm.Model, *modelmock.Server) {
	t.Helper()
	server := modelmock.New(t, format, behind, append(options, modelmock.WithKey(testKey))...)
	return connect(t, format, server.URL), server
}

func listen(tb testing.TB, handler http.HandlerFunc) string {
	tb.Helper()
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return server.URL
}

// canned returns the URL of a server that always gives the same answer.
func canned(tb testing.TB, status int, body string) string {
	tb.Helper()
	return listen(tb, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func replying(reply llm.Reply, err error) llmtest.Func {
	return func(context.Context, llm.Request) (llm.Reply, error) { return reply, err }
}

// spy keeps the last request that reached the model.
func spy(model llm.Model, seen *llm.Request) llmtest.Func {
	return func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		*seen = req
		seen.OnText = nil
		return model.Complete(ctx, req)
	}
}

func user(text string) llm.Message { return llm.Message{Role: llm.RoleUser, Text: text} }

func lookup(id, arguments string) llm.Call {
	return llm.Call{ID: id, Name: "lookup", Arguments: arguments}
}

func task() llm.Request {
	return llm.Request{
		System: "Be brief.",
		Tools: []llm.Tool{{
			Name:        "lookup",
			Description: "Looks <things> up.",
			Schema:      json.RawMessage(`{"properties":{"q":{"type":"string"},"n":{"maximum":9007199254740993}},"type":"object"}`),
		}},
		Messages: []llm.Message{user("Find it.")},
	}
}

// step takes one turn and extends the conversation as the model activity and the
// workflow do: ids made unique, arguments made canonical, every call answered,
// and the whole passed through JSON.
func step(t *testing.T, model llm.Model, req *llm.Request) llm.Reply {
	t.Helper()
	reply, err := model.Complete(t.Context(), *req)
	require.NoError(t, err)

	turn, results := reply.Message, llm.Message{Role: llm.RoleTool}
	turn.Calls = slices.Clone(turn.Calls)
	taken := map[string]bool{"": true}
	for _, msg := range req.Messages {
		for _, call := range msg.Calls {
			taken[call.ID] = true
		}
	}
	for i := range turn.Calls {
		call := &turn.Calls[i]
		for n := 0; taken[call.ID]; n++ {
			call.ID = fmt.Sprintf("ours_%d", n)
		}
		taken[call.ID] = true
		result := llm.Result{CallID: call.ID, Content: `{"found":"a < b"}`}
		arguments := map[string]json.RawMessage{}
		if json.Unmarshal([]byte(call.Arguments), &arguments) != nil {
			result.Content, result.Failed = `{"error":"malformed arguments"}`, true
		}
		call.Arguments = toJSON(t, arguments)
		results.Results = append(results.Results, result)
	}
	added := []llm.Message{turn}
	if len(turn.Calls) > 0 {
		added = append(added, results)
	}
	var stored []llm.Message
	require.NoError(t, json.Unmarshal([]byte(toJSON(t, added)), &stored))
	req.Messages = append(req.Messages, stored...)
	return reply
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func requireKind(t *testing.T, kind llm.ErrorKind, err error) *llm.Error {
	t.Helper()
	var failure *llm.Error
	require.ErrorAs(t, err, &failure)
	require.Equal(t, kind, failure.Kind, failure.Message)
	return failure
}

func lastBody(server *modelmock.Server) string {
	bodies := server.Bodies()
	return string(bodies[len(bodies)-1])
}
