package conformance_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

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
