package llmtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestARetryGetsTheSameTurn(t *testing.T) {
	model := llmtest.Script(llmtest.Say("first", llmtest.Call("add", map[string]int{"n": 1})), llmtest.Say("second"))
	var streamed []string
	request := llm.Request{OnText: func(piece string) { streamed = append(streamed, piece) }}
	for range 2 {
		reply, err := model.Complete(t.Context(), request)
		require.NoError(t, err)
		require.Equal(t, []llm.Call{{Name: "add", Arguments: `{"n":1}`}}, reply.Message.Calls)
		assert.Positive(t, reply.Usage.OutputTokens)
		reply.Message.Calls[0].ID = "changed by the caller"
	}
	assert.Equal(t, []string{"first", "first"}, streamed)
	assert.Len(t, model.Requests(), 2)
}

func TestAMistakeInTheScriptIsNotRetried(t *testing.T) {
	for want, model := range map[string]llm.Model{"no turn 1": llmtest.Script(), "no tool result": llmtest.Echo()} {
		_, err := model.Complete(t.Context(), llm.Request{})
		var failure *llm.Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, llm.Rejected, failure.Kind)
		assert.Contains(t, failure.Message, want)
	}
}
