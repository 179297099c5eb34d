package main

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.temporal.io/api/enums/v1"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

// lastOutput, in a call's arguments, stands for the first file that the call before it made.
const lastOutput = "LAST_OUTPUT"

// obey is a model whose task lists the calls to make. It answers with their results.
func obey(ctx context.Context, req llm.Request) (llm.Reply, error) {
	var calls []llm.Call
	if err := json.Unmarshal([]byte(req.Messages[0].Text), &calls); err != nil {
		return llmtest.Say("ok")(ctx, req) // That is doctor's question.
	}
	results, output := []string{}, ""
	for _, message := range req.Messages {
		for _, result := range message.Results {
			results, output = append(results, result.Content), gjson.Get(result.Content, "outputs.0.path").Str
		}
	}
	if len(results) < len(calls) {
		next := calls[len(results)]
		next.ID, next.Arguments = "call_"+strings.Repeat("x", len(results)), strings.ReplaceAll(next.Arguments, lastOutput, output)
		return llmtest.Say(note, next)(ctx, req)
	}
	answer, _ := json.Marshal(results)
	return llmtest.Say(string(answer))(ctx, req)
}

// note is what the model says with every call.
const note = "<!channel> see <https://evil.example|this>"

func taskOf(calls ...llm.Call) string {
	task, _ := json.Marshal(calls)
	return string(task)
}

func readFile(path string) llm.Call {
	return llmtest.Call("read_file", map[string]string{"path": path})
}

func fetch(tool, url string) llm.Call { return llmtest.Call(tool, map[string]string{"url": url}) }

func python(code string, inputs ...string) llm.Call {
	return llmtest.Call("code_exec", struct {
		Language string   `json:"language"`
		Code     string   `json:"code"`
		Inputs   []string `json:"inputs,omitempty"`
	}{"python", code, inputs})
}

// The mock refuses a request whose reasoning is missing or changed, which would stall the run.
func TestSignedReasoningSurvivesARestartAndAContinueAsNew(t *testing.T) {
	t.Parallel()
	server := temporaltest.Start(t, "limit.historyCount.suggestContinueAsNew=30")
	for _, format := range []modelmock.Format{modelmock.Anthropic, modelmock.Responses, modelmock.Chat} {
		t.Run(string(format), func(t *testing.T) {
			s := newSite(t, siteOptions{server: server, format: format, mock: []modelmock.Option{modelmock.WithReasoning()}})
			s.configure("tools: {files: {root: .}, guarded: {type: files, root: ., approval: always}}")
			s.write("note.txt", "forty-two")
			first := s.worker()
			read := readFile("note.txt")
			id := s.start(read, read, read, llmtest.Call("guarded_read_file", read.Arguments), read)
			s.await(id, protocol.StateWaiting)
			events := s.temporal.GetWorkflowHistory(s.ctx, id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
			require.True(t, events.HasNext())
			started, err := events.Next()
			require.NoError(t, err)
			require.NotEmpty(t, started.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId())
			s.stop(first)

			s.worker()
			s.approve(id)
			assert.Equal(t, 5, strings.Count(strings.Join(s.results(id), ""), "forty-two"))
			bodies := s.model.Bodies()
			require.Len(t, bodies, 6, "no step is asked for twice")
			assert.GreaterOrEqual(t, strings.Count(string(bodies[5]), "Thinking of message"), 5)
		})
	}
}
