package conformance_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
)

func TestAFailedCallReturnsTheUsageThatWasReported(t *testing.T) {
	streams := map[modelmock.Format]string{
		modelmock.Anthropic: events(`{"type":"message_start","message":{"usage":{"input_tokens":5,"cache_creation_input_tokens":20,"output_tokens":1}}}`),
		modelmock.Chat:      events(finish("error"), `{"usage":{"prompt_tokens":25,"completion_tokens":1,"cache_creation_input_tokens":20}}`, "[DONE]"),
		modelmock.Responses: events(`{"type":"response.failed","response":{"status":"failed",` +
			`"usage":{"input_tokens":25,"output_tokens":1,"input_tokens_details":{"cache_write_tokens":20}}}}`),
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		reply, err := connect(t, format, canned(t, http.StatusOK, streams[format])).Complete(t.Context(), task())
		assert.Error(t, err)
		assert.Equal(t, llm.Reply{Usage: llm.Usage{InputTokens: 25, OutputTokens: 1, CacheWriteTokens: 20}}, reply)
	})
}

func TestAReplyNamesTheModelThatWroteIt(t *testing.T) {
	streams := map[modelmock.Format]string{
		modelmock.Anthropic: events(`{"type":"message_start","message":{"model":"m-0815","stop_reason":"end_turn"}}`, `{"type":"message_stop"}`),
		modelmock.Chat:      events(`{"model":"m-0815"}`, finish("stop"), "[DONE]"),
		modelmock.Responses: events(`{"type":"response.completed","response":{"status":"completed","model":"m-0815"}}`),
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		model := connect(t, format, canned(t, http.StatusOK, streams[format]))
		reply, err := model.Complete(t.Context(), task())
		require.NoError(t, err)
		assert.Equal(t, "m-0815", reply.Model)
		api, _, _ := strings.Cut(string(format), "-")
		assert.Equal(t, api, model.(llm.Identifier).Identity().Provider)
	})
}
