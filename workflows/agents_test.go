package workflows_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/worker"
)

func namesOf(tools []llm.Tool) (names []string) {
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

func TestAnAgentHasItsOwnModelPromptToolsAndLimits(t *testing.T) {
	fallback, own := llmtest.Script(), llmtest.Script(llmtest.Say("", gated("a")), llmtest.Say("", free("b")), llmtest.Say("never"))
	scout := worker.Agent{Name: "scout", Model: own, System: "You scout.", Tools: []string{"free"}, MaxSteps: 2}
	l := startLive(t, &steady, worker.Options{Model: fallback, Agents: []worker.Agent{scout}}, protocol.Input{Agent: "scout"})

	assert.Equal(t, protocol.StopMaxSteps, l.result().Stop)
	assert.Empty(t, fallback.Requests())
	assert.Contains(t, own.Requests()[0].System, "You scout.")
	assert.Equal(t, []string{"free"}, namesOf(own.Requests()[0].Tools))
	assert.Contains(t, lastResults(own)[0], "there is no tool")
	assert.Equal(t, []string{"b"}, l.all())
	assert.Len(t, l.events(protocol.EventReply), 2)
}

func TestAnUnknownAgentFailsTheRun(t *testing.T) {
	options := worker.Options{Model: llmtest.Script(), Agents: []worker.Agent{{Name: "lead"}, {Name: "scout"}}}
	_, err := startLive(t, &steady, options, protocol.Input{Agent: "scuot"}).outcome()
	require.ErrorContains(t, err, `no agent "scuot"; it has: lead, scout`)
}

func TestAWorkerWithoutTheAgentDoesNotServeItsRun(t *testing.T) {
	model, stranger := calling(gated("a")), llmtest.Script(llmtest.Say("wrong"), llmtest.Say("wrong"))
	options := worker.Options{Model: model, ModelAttempts: 1, Agents: []worker.Agent{{Name: "scout"}}}
	l := startLive(t, &steady, options, protocol.Input{Agent: "scout"})
	call := l.awaitPending(1)[0]
	l.stopWorkers()
	l.startWorker(worker.Options{Model: stranger}, temporalworker.Options{})
	l.signal(protocol.SignalDenied, call.CallID)

	assert.Contains(t, l.awaitState(protocol.StateStalled).Cause, `no agent "scout"`)
	l.stopWorkers()
	l.startWorker(options, temporalworker.Options{})
	assert.Equal(t, "done", l.result().Text)
	assert.Empty(t, stranger.Requests())
}

func TestMistakesInAgentsAreReportedAtStart(t *testing.T) {
	for want, agents := range map[string][]worker.Agent{
		"a name is 1 to 64":          {{Name: "a:b"}},
		"defined twice":              {{Name: "a"}, {Name: "a"}},
		`no tool "gone"`:             {{Name: "a", Tools: []string{"gone"}}},
		`delegates to "b"`:           {{Name: "a", Delegates: []string{"b"}}},
		"allows at most 1000":        {{Name: "a", MaxSteps: 1001}},
		"a model's settings, and no": {{Name: "a", Vision: true}},
	} {
		_, err := worker.NewPlugin(worker.Options{Model: llmtest.Script(), Agents: agents})
		assert.ErrorContains(t, err, want)
	}
}
