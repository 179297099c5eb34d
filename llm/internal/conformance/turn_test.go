package conformance_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestRequestAndReplyCrossTheWire(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		req := task()
		req.Messages = append(req.Messages,
			llm.Message{Role: llm.RoleAssistant, Text: "Looking. 🔍", Calls: []llm.Call{lookup("a", `{"q":"x"}`), lookup("b", `{"n":9007199254740993}`)}},
			llm.Message{Role: llm.RoleTool, Results: []llm.Result{{CallID: "a", Content: `{"x":1}`}, {CallID: "b", Content: `{"error":"no"}`, Failed: true}}},
			user("And hurry."))
		before := toJSON(t, req.Messages)
		want := llm.Reply{
			Message: llm.Message{Role: llm.RoleAssistant, Text: "Two\nmore: é", Calls: []llm.Call{lookup("c", `{"q": "é"}`), lookup("d", `{"q":"z"}`)}},
			Stop:    llm.StopFinished,
			Usage:   llm.Usage{InputTokens: 1000, OutputTokens: 50, CachedTokens: 700, CacheWriteTokens: 200},
		}
		var seen llm.Request
		model, _ := serve(t, format, spy(replying(want, nil), &seen))

		got, err := model.Complete(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, want, got, "a turn without reasoning needs no Native")
		assert.Equal(t, req, seen)
		assert.Equal(t, before, toJSON(t, req.Messages))
	})
}

func TestTextArrivesWhileItIsWritten(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		pieces := []string{"One", " two\n\n", "data: three"}
		heard := make(chan string, len(pieces))
		model, _ := serve(t, format, llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
			for _, piece := range pieces {
				req.OnText(piece)
				select {
				case got := <-heard:
					assert.Equal(t, piece, got)
				case <-ctx.Done():
				}
			}
			return llm.Reply{Message: llm.Message{Text: strings.Join(pieces, "")}}, nil
		}), modelmock.WithReasoning())

		req := task()
		req.OnText = func(piece string) { heard <- piece }
		reply, err := model.Complete(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, strings.Join(pieces, ""), reply.Message.Text)
		assert.Empty(t, heard, "nothing is passed on twice")
	})
}

func TestAwkwardCallsAreReportedAndCanBeSentBack(t *testing.T) {
	cases := map[string][]llm.Call{
		"empty ids":           {lookup("", `{"q":"a"}`), lookup("", `{"q":"b"}`)},
		"repeated ids":        {lookup("x", `{"q":"a"}`), lookup("x", `{"q":"a"}`)},
		"empty arguments":     {lookup("a", ""), lookup("b", "")},
		"malformed arguments": {lookup("a", `{"q":"unclosed`), lookup("b", `[1]`), lookup("c", `{"q":"fine"}`)},
		"odd ids":             {lookup("functions.lookup:0", `{}`), lookup(strings.Repeat("x", 200), `{}`)},
		"made-up names":       {{ID: "a", Name: "functions.look up", Arguments: `{}`}, {ID: "b", Arguments: `{}`}},
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for name, calls := range cases {
			for suffix, options := range map[string][]modelmock.Option{"": nil, ", with reasoning": {modelmock.WithReasoning()}} {
				t.Run(name+suffix, func(t *testing.T) {
					model, _ := serve(t, format, llmtest.Script(llmtest.Say("", calls...), llmtest.Say("", calls...), llmtest.Say("Done.")), options...)
					req := task()
					got := step(t, model, &req).Message.Calls
					require.Len(t, got, len(calls))
					for i, want := range calls {
						if want.Arguments == "" {
							want.Arguments = "{}"
						}
						assert.Equal(t, want, got[i])
					}
					step(t, model, &req)
					assert.Equal(t, "Done.", step(t, model, &req).Message.Text)
				})
			}
		}
	})
}

func TestCutOffAndRefusedTurnsAreNotFinished(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for _, stop := range []llm.Stop{llm.StopTruncated, llm.StopRefused} {
			for _, arguments := range []string{`{"q":"whole"}`, `{"q":"cu`} {
				sent := llm.Reply{Message: llm.Message{Text: "So far", Calls: []llm.Call{lookup("a", arguments)}}, Stop: stop}
				model, _ := serve(t, format, replying(sent, nil))
				reply, err := model.Complete(t.Context(), task())
				require.NoError(t, err)
				assert.Equal(t, stop, reply.Stop)
				assert.Equal(t, "So far", reply.Message.Text)
			}
		}
	})
}

func TestAwkwardConversationsAreAccepted(t *testing.T) {
	foreign := &llm.Native{Format: "other", Data: []byte(`{"parts":[{"kind":"opaque","data":{"x":1}}]}`)}
	called := []llm.Message{
		user("Go."),
		{Role: llm.RoleAssistant, Text: "\n\n", Calls: []llm.Call{lookup("a", `{}`)}, Native: foreign},
		{Role: llm.RoleTool, Results: []llm.Result{{CallID: "a", Content: `{}`}}},
		user("Sum up."),
	}
	cases := map[string]llm.Request{
		"users in a row":          {Messages: []llm.Message{user("One."), user("Sum up.")}},
		"blank user and system":   {System: " ", Messages: []llm.Message{user(" "), user("Sum up.")}},
		"foreign paused turn":     {Messages: []llm.Message{user("Go."), {Role: llm.RoleAssistant, Native: foreign}, user("Sum up.")}},
		"blank assistant turn":    {Messages: []llm.Message{user("Go."), {Role: llm.RoleAssistant, Text: "\n"}, user("Sum up.")}},
		"calls but no tools":      {Tools: []llm.Tool{}, Messages: called},
		"tool with a bare schema": {Tools: []llm.Tool{{Name: "lookup", Schema: []byte(`{"type":"object"}`)}}, Messages: called},
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for name, req := range cases {
			t.Run(name, func(t *testing.T) {
				var seen llm.Request
				model, _ := serve(t, format, spy(llmtest.Say("Done."), &seen))
				_, err := model.Complete(t.Context(), req)
				require.NoError(t, err)
				assert.Len(t, seen.Tools, len(req.Tools))
				assert.Contains(t, seen.Messages[len(seen.Messages)-1].Text, "Sum up.")
			})
		}
	})
}

func TestAnEmptyReplyIsFinished(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		model, _ := serve(t, format, replying(llm.Reply{}, nil))
		reply, err := model.Complete(t.Context(), task())
		require.NoError(t, err)
		assert.Equal(t, llm.Reply{Message: llm.Message{Role: llm.RoleAssistant}, Stop: llm.StopFinished}, reply)
	})
}

var unstreamed = map[modelmock.Format]string{
	modelmock.Chat: `{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": "Hello",
		"tool_calls": [{"id": "a", "function": {"name": "lookup", "arguments": "{\"q\":1}"}}]}}]}`,
	modelmock.Responses: `{"object": "response", "status": "completed", "error": null, "output": [
		{"type": "message", "id": "m", "content": [{"type": "output_text", "text": "Hello"}]},
		{"type": "function_call", "id": "f", "call_id": "a", "name": "lookup", "arguments": "{\"q\":1}"}]}`,
	modelmock.Anthropic: `{"type": "message", "stop_reason": "tool_use", "content": [{"type": "text", "text": "Hello"},
		{"type": "tool_use", "id": "a", "name": "lookup", "input": {"q":1}}]}`,
}

func TestPlainJSONWithoutUsage(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		var heard string
		req := llm.Request{Messages: []llm.Message{user(strings.Repeat("word", 100))}, OnText: func(piece string) { heard += piece }}
		reply, err := connect(t, format, canned(t, http.StatusOK, "\n\n"+unstreamed[format])).Complete(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, llm.Message{Role: llm.RoleAssistant, Text: "Hello", Calls: []llm.Call{lookup("a", `{"q":1}`)}}, reply.Message)
		assert.Equal(t, llm.StopFinished, reply.Stop)
		assert.Equal(t, "Hello", heard)
		assert.Equal(t, 100, reply.Usage.InputTokens, "estimated at four bytes a token")
		assert.Positive(t, reply.Usage.OutputTokens)
	})
}

func TestConcurrentCallsKeepApart(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		model, _ := serve(t, format, llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
			return llmtest.Say(req.Messages[0].Text)(ctx, req)
		}), modelmock.WithReasoning())
		var calls sync.WaitGroup
		for _, word := range strings.Fields("one two three four five six seven eight") {
			calls.Go(func() {
				req := task()
				req.Messages[0].Text = word
				reply, err := model.Complete(t.Context(), req)
				assert.NoError(t, err)
				assert.Equal(t, word, reply.Message.Text)
			})
		}
		calls.Wait()
	})
}
