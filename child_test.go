package toolloop_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

// parentReport is all that a parent workflow learnt from its child.
type parentReport struct {
	Answer string
	Stop   protocol.Stop
	Asked  []string
	Error  string
}

// grantingParent approves whatever its child asks for.
func grantingParent(ctx workflow.Context, input protocol.Input) (report parentReport, _ error) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var request protocol.ApprovalRequest
			workflow.GetSignalChannel(ctx, protocol.SignalRequested).Receive(ctx, &request)
			report.Asked = append(report.Asked, request.Name+string(request.Arguments))
			workflow.SignalExternalWorkflow(ctx, request.WorkflowID, "", protocol.SignalGranted, request.CallID)
		}
	})
	typed, err := toolloop.RunChild[struct {
		Answer string `json:"answer"`
	}](ctx, input)
	report.Answer = typed.Answer
	if stopped, ok := errors.AsType[*toolloop.StopError](err); ok {
		report.Stop = stopped.Result.Stop
	} else if err != nil {
		report.Error = err.Error()
	}
	return report, nil
}

type childCase struct {
	input protocol.Input
	turns []llmtest.Func
	want  parentReport
}

// longLedger is too long to travel with the model's activity, which must query for it.
func longLedger() string { return strings.Repeat("entry ", 15_000) }

func childCases() map[string]childCase {
	task := protocol.Input{Task: "Check the ledger."}
	checkLedger := func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if req.Messages[2].Results[0].Content != `{"result":"`+longLedger()+`"}` {
			return llmtest.Say(`{"answer":"damaged"}`)(ctx, req)
		}
		return llmtest.Say(`{"answer":"whole"}`)(ctx, req)
	}
	wrong := llmtest.Say(`{"answer":1}`)
	return map[string]childCase{
		"typed output":   {task, []llmtest.Func{llmtest.Say(`{"answer":"yes"}`)}, parentReport{Answer: "yes"}},
		"invalid output": {task, []llmtest.Func{wrong, wrong, wrong}, parentReport{Stop: protocol.StopInvalidOutput}},
		"large result":   {task, []llmtest.Func{llmtest.Say("", llmtest.Call("ledger", "")), checkLedger}, parentReport{Answer: "whole"}},
		"no task":        {protocol.Input{}, nil, parentReport{Error: "the task is empty"}},
		"spent budget": {
			protocol.Input{Task: task.Task, MaxSteps: 1},
			[]llmtest.Func{llmtest.Say("", llmtest.Call("ledger", ""))},
			parentReport{Stop: protocol.StopMaxSteps},
		},
		"approval": {
			protocol.Input{Task: task.Task, NotifyParent: true},
			[]llmtest.Func{llmtest.Say("", llmtest.Call("close", "")), llmtest.Say(`{"answer":"closed"}`)},
			parentReport{Answer: "closed", Asked: []string{"close{}"}},
		},
	}
}

func (c childCase) plugin(t *testing.T) *worker.Plugin {
	ledger := func(context.Context, struct{}) (string, error) { return longLedger(), nil }
	plugin, err := worker.NewPlugin(worker.Options{Model: llmtest.Script(c.turns...), ContextTokens: 1_000_000, Tools: []*tool.Tool{
		tool.New("ledger", "", ledger, tool.Policy{}),
		tool.New("close", "", ledger, tool.Policy{Approval: tool.Always}),
	}})
	require.NoError(t, err)
	return plugin
}

func TestRunChildOnAServer(t *testing.T) {
	t.Parallel()
	temporal := temporaltest.Start(t).Client(t, client.Options{})
	for name, c := range childCases() {
		t.Run(name, func(t *testing.T) {
			w := temporalworker.New(temporal, name, temporalworker.Options{Plugins: []temporalworker.Plugin{c.plugin(t)}})
			w.RegisterWorkflow(grantingParent)
			require.NoError(t, w.Start())
			defer w.Stop()

			run, err := temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: name, WorkflowExecutionTimeout: time.Minute}, grantingParent, c.input)
			require.NoError(t, err)
			var report parentReport
			require.NoError(t, run.Get(t.Context(), &report))
			assert.Equal(t, c.want, report)
		})
	}
}

func quietEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	return suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
}

func TestRunChildInTheTestEnvironment(t *testing.T) {
	for name, c := range childCases() {
		t.Run(name, func(t *testing.T) {
			env := quietEnvironment()
			c.plugin(t).RegisterForTest(env)
			env.ExecuteWorkflow(grantingParent, c.input)
			var report parentReport
			require.NoError(t, env.GetWorkflowResult(&report))
			assert.Equal(t, c.want, report)
		})
	}
}

func TestRunChildOfAStringIsThePlainText(t *testing.T) {
	env := quietEnvironment()
	childCase{turns: []llmtest.Func{llmtest.Say("Not JSON.")}}.plugin(t).RegisterForTest(env)
	env.ExecuteWorkflow(func(ctx workflow.Context) (string, error) {
		return toolloop.RunChild[string](ctx, protocol.Input{Task: "Say something."})
	})
	var text string
	require.NoError(t, env.GetWorkflowResult(&text))
	assert.Equal(t, "Not JSON.", text)
}
