package conformance_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestEveryStopReasonHasAnOutcome(t *testing.T) {
	message := func(reason string) string { return `{"type":"message","content":[],"stop_reason":"` + reason + `"}` }
	incomplete := func(reason string) string {
		return `{"object":"response","status":"incomplete","incomplete_details":{"reason":"` + reason + `"}}`
	}
	cases := map[modelmock.Format]map[string]llm.Stop{
		modelmock.Chat: {
			events(finish("STOP")):                           llm.StopFinished,
			events(finish("eos_token")):                      llm.StopFinished,
			events(finish("content_filter: OTHER")):          llm.StopRefused,
			events(delta(`"refusal":"No."`), finish("stop")): llm.StopRefused,
			events(finish("something_new")):                  llm.StopTruncated,
		},
		modelmock.Responses: {
			incomplete("max_messages"):  llm.StopTruncated,
			incomplete("something_new"): llm.StopTruncated,
			`{"object":"response","status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`: llm.StopRefused,
		},
		modelmock.Anthropic: {
			message("stop_sequence"):                 llm.StopFinished,
			message("pause_turn"):                    llm.StopPaused,
			message("model_context_window_exceeded"): llm.StopTruncated,
			message("something_new"):                 llm.StopTruncated,
		},
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for answer, want := range cases[format] {
			assert.Equal(t, want, step(t, connect(t, format, canned(t, http.StatusOK, answer)), new(task())).Stop, answer)
		}
	})
}

func TestAnthropicSendsAPausedTurnAgain(t *testing.T) {
	pausing := func(text string) llmtest.Func {
		return func(context.Context, llm.Request) (llm.Reply, error) {
			return llm.Reply{Message: llm.Message{Text: text}, Stop: llm.StopPaused}, nil
		}
	}
	model, server := serve(t, modelmock.Anthropic, llmtest.Script(pausing(""), pausing("So far.\n"), llmtest.Say("Done.")), modelmock.WithReasoning())
	req := task()
	assert.Equal(t, llm.StopPaused, step(t, model, &req).Stop)
	assert.Equal(t, llm.StopPaused, step(t, model, &req).Stop)
	assert.Equal(t, "Done.", step(t, model, &req).Message.Text)
	assert.Equal(t, 2, thoughtsIn(lastBody(server)))
}

func TestAnthropicKeepsTheOrderOfBlocks(t *testing.T) {
	content := `[{"type":"redacted_thinking","data":"abc"},{"type":"text","text":"Öne"},{"type":"thinking","thinking":"","signature":"sig"},
		{"type":"tool_use","id":"a","name":"lookup","input":{"q":1}},{"type":"something_new","x":[1]},{"type":"text","text":"two"}]`
	answer := `{"type":"message","stop_reason":"tool_use","content":` + content + `}`
	reply, next := exchange(t, modelmock.Anthropic, answer)
	assert.Equal(t, "Önetwo", reply.Message.Text)
	assert.JSONEq(t, content, next.Get("messages.1.content").Raw)

	_, next = exchange(t, modelmock.Anthropic, answer, func(req *llm.Request) { req.Messages[1].Native.Stale = true })
	assert.Equal(t, `["text","tool_use","something_new","text"]`, next.Get("messages.1.content.#.type").Raw)
}

func TestAnthropicAddsUsageFromBothEnds(t *testing.T) {
	reply, _ := exchange(t, modelmock.Anthropic, events(
		`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":100,"cache_creation_input_tokens":20,"output_tokens":1}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}}`,
		`{"type":"message_stop"}`))
	assert.Equal(t, llm.Usage{InputTokens: 125, OutputTokens: 7, CachedTokens: 100, CacheWriteTokens: 20}, reply.Usage)
}

func TestAnthropicMarksWhatToCache(t *testing.T) {
	_, server := serve(t, modelmock.Anthropic, llmtest.Say("Done."))
	model := connect(t, modelmock.Anthropic, server.URL+"/v1/", func(o *llm.Options) { o.ReasoningEffort = "none" })
	step(t, model, new(task()))
	assert.Equal(t, `["ephemeral","ephemeral","disabled"]`,
		gjson.Get(lastBody(server), "[messages.0.content.0.cache_control.type,system.0.cache_control.type,thinking.type,output_config]").Raw)

	step(t, model, &llm.Request{Tools: task().Tools, Messages: task().Messages})
	assert.Equal(t, "ephemeral", gjson.Get(lastBody(server), "tools.0.cache_control.type").Str)
}

func TestResponsesSendsBackOnlyWhatStandsWithoutStorage(t *testing.T) {
	const (
		signed  = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"abc"}`
		bare    = `{"type":"reasoning","id":"rs_2","summary":[],"encrypted_content":null}`
		message = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary",
			"content":[{"type":"output_text","text":"Hi","annotations":[]}]}`
		call = `{"type":"function_call","id":"fc_1","call_id":"a","name":"lookup","arguments":"{\"q\": 1}"}`
	)
	for output, want := range map[string]string{
		signed + "," + message + "," + call: signed + "," + message + "," + call,
		signed + "," + call + "," + signed:  signed + "," + call,
		bare + "," + message + "," + call: `{"role":"assistant","content":"Hi","phase":"commentary"},
			{"type":"function_call","call_id":"a","name":"lookup","arguments":"{\"q\": 1}"}`,
	} {
		_, next := exchange(t, modelmock.Responses, `{"object":"response","status":"completed","output":[`+output+`]}`)
		input := next.Get("input").Array()
		assert.JSONEq(t, "["+input[0].Raw+","+want+","+input[len(input)-1].Raw+"]", next.Get("input").Raw)
	}
}

func TestResponsesKeepsTheTextOfACutMessage(t *testing.T) {
	reply, _ := exchange(t, modelmock.Responses, events(`{"type":"response.output_text.delta","delta":"So far"}`,
		`{"type":"response.incomplete","response":{"status":"incomplete","output":[]}}`))
	assert.Equal(t, "So far", reply.Message.Text)
	assert.Equal(t, llm.StopTruncated, reply.Stop)
}

func TestResponsesReadsAWaitFromAnErrorEvent(t *testing.T) {
	url := canned(t, http.StatusOK, events(`{"type":"error","code":"rate_limit_exceeded","message":"Please try again in 1.5s."}`))
	_, err := connect(t, modelmock.Responses, url).Complete(t.Context(), task())
	require.Equal(t, 1500*time.Millisecond, requireKind(t, llm.Unavailable, err).RetryAfter)
}
