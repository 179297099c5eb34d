package conformance_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
)

func events(data ...string) string {
	var stream strings.Builder
	for _, event := range data {
		stream.WriteString("data: " + strings.ReplaceAll(event, "\n", "") + "\n\n")
	}
	return stream.String()
}

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

// exchange takes two steps against a server that gives one answer, and returns
// the first reply and the second request.
func exchange(t *testing.T, format modelmock.Format, answer string, between ...func(*llm.Request)) (llm.Reply, gjson.Result) {
	t.Helper()
	bodies := make(chan []byte, 2)
	model := connect(t, format, listen(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		fmt.Fprint(w, answer)
	}))
	req := task()
	reply := step(t, model, &req)
	for _, edit := range between {
		edit(&req)
	}
	step(t, model, &req)
	<-bodies
	return reply, gjson.ParseBytes(<-bodies)
}

var openRouterStream = ": OPENROUTER PROCESSING\n\n" + events(
	delta(`"reasoning":"Let","reasoning_details":[{"type":"reasoning.text","text":"Let","signature":"","format":"anthropic-claude-v1","index":0}]`),
	delta(`"reasoning":" me","reasoning_details":[{"type":"reasoning.text","text":" me","format":"anthropic-claude-v1","index":0}]`),
	delta(`"reasoning":null,"reasoning_details":[{"type":"reasoning.text","signature":"sig","format":"anthropic-claude-v1","index":0}]`),
	delta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"abc","id":"a","format":"google-gemini-v1","index":0}]`),
	delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"lookup","arguments":"{}"}}]`),
	finish("tool_calls"),
	`{"error":null,"choices":[{"delta":{"content":""},"finish_reason":null}],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}`,
	"[DONE]")

func TestCompatibleServersStreams(t *testing.T) {
	two := []llm.Call{lookup("a", `{"q":1}`), lookup("b", `{"q":2}`)}
	cases := map[string]struct {
		stream string
		calls  []llm.Call
		usage  llm.Usage
		// sentBack is the assistant message of the next request, without its calls.
		sentBack, signatures string
	}{
		"Ollama: whole calls, all at index 0, finishing with stop": {
			stream: events(delta(`"content":"","reasoning":"Hm."`),
				delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"lookup","arguments":"{\"q\":1}"}}]`),
				delta(`"tool_calls":[{"index":0,"id":"b","function":{"name":"lookup","arguments":"{\"q\":2}"}}]`),
				finish("stop"), `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":11}}`, "[DONE]"),
			calls: two, usage: llm.Usage{InputTokens: 9, OutputTokens: 2}, sentBack: `{"reasoning":"Hm."}`,
		},
		"vLLM: interleaved calls, nulls, reasoning under two names": {
			stream: events(delta(`"reasoning":"Hm.","reasoning_content":"Hm.","tool_calls":[]`),
				delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"lookup"}},{"index":1,"id":"b","function":{"name":"lookup","arguments":null}}]`),
				delta(`"tool_calls":[{"index":1,"id":null,"function":{"name":null,"arguments":"{\"q\":2}"}}]`),
				delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"lookup","arguments":"{\"q\":"}}]`),
				delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"lookup","arguments":"1}"}}]`),
				finish("tool_calls"), `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":null}}`, "[DONE]"),
			calls: two, usage: llm.Usage{InputTokens: 9, OutputTokens: 2}, sentBack: `{"reasoning_content":"Hm."}`,
		},
		"llama.cpp: arguments as an object, cache in timings, empty events": {
			stream: "data:\n\n" + events(delta(`"content":null,"tool_calls":[{"index":0,"id":"a","function":{"name":"lookup","arguments":{"q":1}}}]`),
				finish("tool_calls"), `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2},"timings":{"cache_n":7}}`, "[DONE]"),
			calls: two[:1], usage: llm.Usage{InputTokens: 9, OutputTokens: 2, CachedTokens: 7}, sentBack: `{}`,
		},
		"OpenRouter: comments, and reasoning_details in fragments": {
			stream: openRouterStream,
			calls:  []llm.Call{lookup("a", `{}`)}, usage: llm.Usage{InputTokens: 9, OutputTokens: 2, CachedTokens: 4},
			sentBack: `{"reasoning_details":[{"type":"reasoning.text","text":"Let me","signature":"sig","format":"anthropic-claude-v1","index":0},
				{"type":"reasoning.encrypted","data":"abc","id":"a","format":"google-gemini-v1","index":0}]}`,
		},
		"DeepSeek: keep-alives, reasoning_content, its own cache count": {
			stream: ": keep-alive\n\n" + events(delta(`"content":null,"reasoning_content":"H"`), delta(`"reasoning_content":"m."`),
				delta(`"reasoning_content":null,"tool_calls":[{"index":0,"id":"a","function":{"name":"lookup","arguments":"{\"q\":1}"}}]`),
				`{"choices":[{"delta":{},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_cache_hit_tokens":8}}`, "[DONE]"),
			calls: two[:1], usage: llm.Usage{InputTokens: 9, OutputTokens: 2, CachedTokens: 8}, sentBack: `{"reasoning_content":"Hm."}`,
		},
		"Gemini: no index, no ids, a signature by itself, thinking only in the total, CRLF": {
			stream: strings.ReplaceAll(events(delta(`"tool_calls":[{"id":"","function":{"name":"lookup","arguments":"{\"q\":"}}]`),
				delta(`"tool_calls":[{"function":{"arguments":"1}"}}]`),
				delta(`"tool_calls":[{"extra_content":{"google":{"thought_signature":"sig"}}}]`),
				delta(`"tool_calls":[{"id":"","function":{"name":"lookup","arguments":"{\"q\":2}"}}]`),
				`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":41}}`), "\n", "\r\n"),
			calls: []llm.Call{lookup("", `{"q":1}`), lookup("", `{"q":2}`)}, usage: llm.Usage{InputTokens: 9, OutputTokens: 32},
			sentBack: `{}`, signatures: `"sig"`,
		},
		"no finish reason, text in parts, the same call twice at one index": {
			stream: events(delta(`"content":[{"type":"text","text":"Hi"}],"tool_calls":[{"index":0,"function":{"name":"lookup","arguments":"{}"}}]`),
				delta(`"tool_calls":[{"index":0,"function":{"name":"lookup","arguments":"{}"}}]`),
				`{"usage":{"prompt_tokens":9,"completion_tokens":-5}}`) + "data: [DONE]",
			calls: []llm.Call{lookup("", `{}`), lookup("", `{}`)}, usage: llm.Usage{InputTokens: 9}, sentBack: `{"content":"Hi"}`,
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			reply, next := exchange(t, modelmock.Chat, c.stream)
			assert.Equal(t, llm.StopFinished, reply.Stop)
			assert.Equal(t, c.calls, reply.Message.Calls)
			assert.Equal(t, c.usage, reply.Usage)
			turn := next.Get("messages.2")
			assert.JSONEq(t, c.sentBack, turn.Get("{content,reasoning,reasoning_content,reasoning_details}").Raw)
			assert.Equal(t, "["+c.signatures+"]", turn.Get("tool_calls.#.extra_content.google.thought_signature").Raw)
		})
	}
}

func TestCompactionVoidsAnthropicsThinkingBehindOpenRouter(t *testing.T) {
	_, next := exchange(t, modelmock.Chat, openRouterStream, func(req *llm.Request) { req.Messages[1].Native.Stale = true })
	assert.Equal(t, `["google-gemini-v1"]`, next.Get("messages.2.reasoning_details.#.format").Raw)
}

func TestCompatibleServersErrors(t *testing.T) {
	cases := map[string]struct {
		status int
		body   string
		kind   llm.ErrorKind
		words  string
		wait   time.Duration
	}{
		"Ollama: model not pulled":   {404, `{"error":{"message":"model 'x' not found","type":"api_error"}}`, llm.Rejected, "model 'x' not found", 0},
		"Ollama: error as a string":  {500, `{"error":"runner has stopped"}`, llm.Unavailable, "runner has stopped", 0},
		"vLLM: bare error":           {400, `{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`, llm.Overflow, "4096", 0},
		"vLLM: tools not enabled":    {200, events(`{"error":{"message":"needs --enable-auto-tool-choice","code":400}}`), llm.Rejected, "--enable-auto", 0},
		"vLLM: aborted":              {200, events(delta(`"content":"So"`), finish("abort"), "[DONE]"), llm.Unavailable, "abort", 0},
		"llama.cpp: overflow as 500": {500, `{"error":{"code":500,"message":"the request exceeds the available context size"}}`, llm.Overflow, "context size", 0},
		"llama.cpp: error field": {200, events(delta(`"content":"So"`)) + `error: {"code":400,"message":"the request exceeds the available context size"}` + "\n\n" + events("[DONE]"),
			llm.Overflow, "context size", 0},
		"llama.cpp: no template":    {500, `{"error":{"code":500,"message":"tools param requires --jinja flag"}}`, llm.Rejected, "--jinja", 0},
		"llama.cpp: loading":        {503, `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`, llm.Unavailable, "Loading model", 0},
		"OpenRouter: JSON in a 200": {200, "\n \n" + `{"error":{"code":402,"message":"Insufficient credits"}}`, llm.Rejected, "add credit", 0},
		"OpenRouter: upstream": {400, `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`,
			llm.Overflow, "prompt is too long", 0},
		"OpenRouter: error in a choice": {200, events(`{"choices":[{"delta":{},"finish_reason":"error","error":{"code":502,"message":"Upstream left"}}]}`),
			llm.Unavailable, "Upstream left", 0},
		"DeepSeek: no balance":   {402, `{"error":{"message":"Insufficient Balance"}}`, llm.Rejected, "add credit", 0},
		"DeepSeek: out of room":  {200, events(finish("insufficient_system_resource"), "[DONE]"), llm.Unavailable, "insufficient_system_resource", 0},
		"Gemini: bad key as 400": {400, `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, llm.Rejected, "did not accept the API key", 0},
		"Gemini: overflow":       {400, `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum"}}]`, llm.Overflow, "too long", 0},
		"Gemini: wait in the body": {429, `[{"error":{"code":429,"message":"You exceeded your current quota: input token count","details":[{},{"retryDelay":"37s"}]}}]`,
			llm.Unavailable, "limiting the rate", 37 * time.Second},
		"Gemini: malformed call": {200, events(finish("function_call_filter: MALFORMED_FUNCTION_CALL")), llm.Unavailable, "MALFORMED", 0},
		"OpenAI: above a minute's allowance": {429, `{"error":{"code":"rate_limit_exceeded","message":"Request too large for the model on tokens per min"}}`,
			llm.Overflow, "Request too large", 0},
		"nothing but the end marker": {200, events("[DONE]"), llm.Unavailable, "ended before", 0},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := connect(t, modelmock.Chat, canned(t, c.status, c.body)).Complete(t.Context(), task())
			failure := requireKind(t, c.kind, err)
			assert.Contains(t, failure.Message, c.words)
			assert.Equal(t, c.wait, failure.RetryAfter)
		})
	}
}
