package worker_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

// audit is a team's interceptor, which notes each activity type that it sees.
type audit struct {
	interceptor.WorkerInterceptorBase
	seen sync.Map
}

func (a *audit) InterceptActivity(ctx context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	a.seen.Store(activity.GetInfo(ctx).ActivityType.Name, true)
	return next
}

func (a *audit) InterceptWorkflow(ctx workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	a.seen.Store(workflow.GetInfo(ctx).WorkflowType.Name, true)
	return next
}

func TestThePluginKeepsTheTeamsConverterAndInterceptors(t *testing.T) {
	codec := converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), converter.NewZlibCodec(converter.ZlibCodecOptions{AlwaysEncode: true}))
	m := newTeamWith(t, client.Options{DataConverter: codec})
	ledger := strings.Repeat("confidential ", 5000) // so long that the model's activity queries for it
	model, auditor := calling(llmtest.Call("ledger", "")), &audit{}
	options := worker.Options{Model: model, Tools: []*tool.Tool{returning("ledger", ledger, nil)}}
	m.start(m.plugged(options, temporalworker.Options{Interceptors: []interceptor.WorkerInterceptor{auditor}}))
	m.begin()
	m.finish()

	assert.Equal(t, `{"result":"`+ledger+`"}`, lastResults(model)[0].Content)
	assert.False(t, m.recorded("confidential confidential"), "a payload went round the codec")
	for _, name := range []string{protocol.Workflow, "toolloop.model", "ledger"} {
		_, seen := auditor.seen.Load(name)
		assert.True(t, seen, name)
	}
}

func TestANameClashIsAnErrorAtStart(t *testing.T) {
	m := newTeam(t)
	options := worker.Options{Model: calling(), Tools: []*tool.Tool{returning("Charge", 1, nil)}}

	w := m.plugged(options, temporalworker.Options{})
	w.RegisterActivityWithOptions(func(context.Context) error { return nil }, activity.RegisterOptions{Name: "Charge"})
	assert.ErrorContains(t, w.Start(), `"Charge" is already registered`)

	w = m.plugged(options, temporalworker.Options{})
	w.RegisterWorkflowWithOptions(func(workflow.Context) error { return nil }, workflow.RegisterOptions{Name: protocol.Workflow})
	assert.ErrorContains(t, w.Start(), `"ToolLoop" is already registered`)
}

func TestNewPluginReportsEveryMistake(t *testing.T) {
	_, err := worker.NewPlugin(worker.Options{Model: calling(), MaxSteps: -1, Tools: []*tool.Tool{returning("a b", 1, nil)}})
	assert.ErrorContains(t, err, "cannot be negative")
	assert.ErrorContains(t, err, `tool "a b"`)
	_, err = worker.NewPlugin(worker.Options{})
	assert.ErrorContains(t, err, "needs a model")
}

func notify(context.Context) (string, error) { return "the team's own", nil }

func TestOurFunctionsNamesCaptureNoCalls(t *testing.T) {
	m := newTeam(t)
	model := calling(llmtest.Call("compact", ""))
	w := m.plugged(worker.Options{Model: model, Tools: []*tool.Tool{returning("compact", "the tool's own", nil)}}, temporalworker.Options{})
	w.RegisterActivity(notify)
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context) (answer string, err error) {
		ctx = workflow.WithScheduleToCloseTimeout(ctx, 20*time.Second)
		err = workflow.ExecuteActivity(ctx, notify).Get(ctx, &answer)
		return answer, err
	}, workflow.RegisterOptions{Name: "Own"})
	m.start(w)

	own, err := m.client.ExecuteWorkflow(m.ctx, client.StartWorkflowOptions{TaskQueue: m.queue}, "Own")
	require.NoError(t, err)
	var answer string
	require.NoError(t, own.Get(m.ctx, &answer))
	assert.Equal(t, "the team's own", answer)

	m.begin()
	m.finish()
	assert.JSONEq(t, `{"result":"the tool's own"}`, lastResults(model)[0].Content)
}

func TestAReplayerNeedsOnlyThePlugin(t *testing.T) {
	m := newTeam(t)
	m.callEach(returning("ping", "pong", nil))

	replayer := func(plugins ...temporalworker.Plugin) temporalworker.WorkflowReplayer {
		r, err := temporalworker.NewWorkflowReplayerWithOptions(temporalworker.WorkflowReplayerOptions{Plugins: plugins})
		require.NoError(t, err)
		return r
	}
	require.Error(t, replayer().ReplayWorkflowHistory(silent(), m.history()))

	plugin, err := worker.NewPlugin(worker.Options{Model: llmtest.Script()})
	require.NoError(t, err)
	r := replayer(plugin)
	for range 2 {
		options := temporalworker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: m.runID}}
		assert.NoError(t, r.ReplayWorkflowHistoryWithOptions(silent(), m.history(), options))
	}
}

func TestAHostThatServesToolsHoldsToItsOwnRule(t *testing.T) {
	m := newTeam(t)
	where := func(name, place string, policy tool.Policy) *tool.Tool {
		return answering(name, policy, func(context.Context) (string, error) { return place, nil })
	}
	host, err := worker.New(m.client, m.queue+"-host", worker.Options{Tools: []*tool.Tool{
		where("open", "on the host", tool.Policy{}),
		where("gated", "on the host", tool.Policy{Approval: tool.Always}),
	}})
	require.NoError(t, err)
	m.start(host)

	there := tool.Policy{TaskQueue: m.queue + "-host"}
	results := m.callEach(where("open", "here", there), where("gated", "here", there), where("absent", "here", there))
	assert.JSONEq(t, `{"result":"on the host"}`, results["open"].Content)
	assert.Contains(t, results["gated"].Content, "did not run: the worker that serves it requires approval")
	assert.Contains(t, results["absent"].Content, "did not run: the worker does not have it")
}
