package workflows_test

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/worker"
)

// scheduling returns the workflow task that scheduled the nth model call.
func (l *live) scheduling(nth int) int64 {
	events := slices.DeleteFunc(l.history(""), func(e *history.HistoryEvent) bool {
		return wire.WithoutAgent(e.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName()) != wire.ActivityModel
	})
	return events[nth-1].GetActivityTaskScheduledEventAttributes().GetWorkflowTaskCompletedEventId()
}

func (l *live) reset(workflowTask int64, exclude ...enums.ResetReapplyExcludeType) {
	_, err := l.temporal.ResetWorkflowExecution(l.t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
		Namespace:                 "default",
		WorkflowExecution:         &common.WorkflowExecution{WorkflowId: l.id},
		WorkflowTaskFinishEventId: workflowTask,
		RequestId:                 rand.Text(),
		ResetReapplyExcludeTypes:  exclude,
	})
	require.NoError(l.t, err)
}

// ranOnce is a finished run whose gated call was granted by signal.
func ranOnce(t *testing.T, model llm.Model) (_ *live, callID string) {
	l := startLive(t, &steady, worker.Options{Model: model}, protocol.Input{})
	callID = l.awaitPending(1)[0].CallID
	l.signal(protocol.SignalGranted, callID)
	l.result()
	require.Len(t, l.all(), 1)
	return l, callID
}

func TestAReappliedGrantDoesNotFitOtherCode(t *testing.T) {
	var asked atomic.Int32
	l, first := ranOnce(t, llmtest.Script(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		return llmtest.Say("", gated([]string{"harmless", "harmful"}[min(asked.Add(1), 2)-1]))(ctx, req)
	}, llmtest.Say("done")))

	l.reset(l.scheduling(1))
	require.NotEqual(t, first, l.awaitPending(1)[0].CallID)
	l.signal(protocol.SignalGranted, first)
	l.awaitStatus("both grants are ignored", func(s protocol.Status) bool { return s.IgnoredCount == 2 })
	assert.Equal(t, []string{"harmless"}, l.all())
}

// A reset is the one way to know a call's id before its request.
func TestAGrantBeforeItsRequestIsNotKept(t *testing.T) {
	l, id := ranOnce(t, calling(gated("x")))
	l.reset(l.scheduling(1))
	assert.Equal(t, id, l.awaitPending(1)[0].CallID)
	assert.Equal(t, 1, l.awaitState(protocol.StateWaiting).IgnoredCount)
	assert.Len(t, l.all(), 1)
}

func TestAGrantThatArrivesWithItsRequestIsNotKept(t *testing.T) {
	l, id := ranOnce(t, calling(gated("x")))
	events := l.history("")
	requested := slices.IndexFunc(events, func(e *history.HistoryEvent) bool { return e.GetEventType() == enums.EVENT_TYPE_MARKER_RECORDED })
	l.reset(events[requested].GetMarkerRecordedEventAttributes().GetWorkflowTaskCompletedEventId())
	assert.Equal(t, id, l.awaitPending(1)[0].CallID)
	assert.Equal(t, 1, l.awaitState(protocol.StateWaiting).IgnoredCount)
	assert.Len(t, l.all(), 1)
}

func TestAResetBeforeTheGrant(t *testing.T) {
	for name, exclude := range map[string][]enums.ResetReapplyExcludeType{
		"repeats the approved call":     nil,
		"waits if signals are excluded": {enums.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL},
	} {
		t.Run(name, func(t *testing.T) {
			l := startLive(t, &steady, worker.Options{Model: calling(gated("x"))}, protocol.Input{})
			id := l.awaitPending(1)[0].CallID
			// This makes a workflow task between the request and the grant.
			l.signal(protocol.SignalResume, nil)
			l.awaitStatus("it is noted", func(s protocol.Status) bool { return s.IgnoredCount == 1 })
			var during int64
			for _, event := range l.history("") {
				if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
					during = event.GetEventId()
				}
			}
			l.signal(protocol.SignalGranted, id)
			l.result()

			if l.reset(during, exclude...); exclude == nil {
				l.result()
				assert.Equal(t, []string{"x", "x"}, l.all())
			} else {
				assert.Equal(t, id, l.awaitPending(1)[0].CallID)
				assert.Equal(t, []string{"x"}, l.all())
			}
		})
	}
}

func TestAResetAfterTheCodeRanDoesNotRunItAgain(t *testing.T) {
	model := calling(gated("x"))
	l, _ := ranOnce(t, model)
	l.reset(l.scheduling(2))
	assert.Equal(t, "done", l.result().Text)
	assert.Len(t, l.all(), 1)
	requests := model.Requests()
	require.Len(t, requests, 3)
	assert.Equal(t, requests[1].Messages, requests[2].Messages)
}

func TestAResetLeavesNoChildBehind(t *testing.T) {
	model := newTeam(scripts{"root": {{delegating("child")}, {delegating("again")}}, "child": {{gated("a")}}, "again": {{gated("b")}}})
	l := startLive(t, &steady, model.options(), rootInput)
	before := l.awaitPending(1)[0]
	child, err := l.temporal.DescribeWorkflow(t.Context(), before.WorkflowID, "")
	require.NoError(t, err)
	l.reset(l.scheduling(1))
	// If the child ends quickly, the reset run starts another under the same id.
	assert.Equal(t, enums.WORKFLOW_EXECUTION_STATUS_CANCELED, l.awaitExecutionClosed(before.WorkflowID, child.WorkflowExecution.RunID))
	l.eventually("the run asks afresh", func() bool {
		pending, _ := l.client.Pending(t.Context(), l.id)
		return len(pending) == 1 && pending[0].RequestedAt.After(before.RequestedAt)
	})
	assert.Empty(t, l.all())
}
