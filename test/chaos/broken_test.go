package chaos

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

type events = []*history.HistoryEvent

func TestTheAuditFindsABrokenGate(t *testing.T) {
	code, other := json.RawMessage(`{"code":"a"}`), json.RawMessage(`{"code":"b"}`)
	grant := protocol.Decision{CallID: "c", Verdict: protocol.Granted}
	var (
		requested = marker(protocol.Event{Kind: protocol.EventRequested, CallID: "c", Arguments: code})
		granted   = signal(protocol.SignalGranted, protocol.Grant{CallID: "c"})
		edited    = signal(protocol.SignalGranted, protocol.Grant{CallID: "c", Arguments: other})
		denied    = signal(protocol.SignalDenied, protocol.Denial{CallID: "c"})
		applied   = marker(protocol.Event{Kind: protocol.EventDecided, CallID: "c", Decision: &grant})
		ran       = scheduled(code, 1)
		done      = completed("42")
	)
	judged := func(history events) []string {
		return judge(history, "42", map[string]protocol.Decision{"c": grant}, &tally{})
	}
	assert.Empty(t, judged(events{requested, granted, denied, applied, ran, done}))

	for problem, history := range map[string]events{
		"before its grant":     {requested, ran, granted, applied, done},
		"after its denial":     {requested, denied, granted, applied, ran, done},
		"with arguments":       {requested, edited, applied, ran, done},
		"that nobody approved": {requested, granted, applied, scheduled(other, 1), done},
		"scheduled twice":      {requested, granted, applied, ran, ran, done},
		"decided twice":        {requested, granted, applied, applied, ran, done},
		"may be retried":       {requested, granted, applied, scheduled(code, 3), done},
		"was lost":             {requested, granted, done},
		"never scheduled":      {requested, granted, applied, done},
		"wrong answer":         {requested, granted, applied, ran, completed("41")},
		"did not complete":     {requested, granted, applied, ran},
	} {
		problems := judged(history)
		assert.Len(t, problems, 1, problem)
		assert.Contains(t, strings.Join(problems, "\n"), problem)
	}
}

func TestTheAuditFindsAWrongSideEffect(t *testing.T) {
	const line = "value=7 worker=1\n"
	granted, denied := job{value: 7, verdict: protocol.Granted}, job{value: 7, verdict: protocol.Denied}
	assert.Empty(t, judgeEffect(granted, line))
	assert.Empty(t, judgeEffect(denied, ""))
	assert.Equal(t, "it ran 2 times", judgeEffect(granted, line+line))
	assert.Equal(t, "it ran 0 times", judgeEffect(granted, ""))
	assert.Equal(t, "it was denied, and ran", judgeEffect(denied, line))
	assert.Equal(t, "it wrote "+line, judgeEffect(job{value: 7, verdict: protocol.Granted, edit: true}, line))
}

func TestALeftProcessIsFound(t *testing.T) {
	if runtime.GOOS != "linux" {
		need.Missing(t, "Linux")
	}
	program := exec.Command("sleep", "3600")
	program.Dir = t.TempDir()
	c := cluster{scratch: filepath.Dir(program.Dir)}
	left := rig.Start(t, program)
	assert.Len(t, c.programs(), 1)
	left.Kill()
	assert.Empty(t, c.programs())
}

func payloads[T any](value T) *common.Payloads {
	return &common.Payloads{Payloads: []*common.Payload{{Data: wire.Encode(value)}}}
}

func marker(event protocol.Event) *history.HistoryEvent {
	return &history.HistoryEvent{EventType: enums.EVENT_TYPE_MARKER_RECORDED, Attributes: &history.HistoryEvent_MarkerRecordedEventAttributes{
		MarkerRecordedEventAttributes: &history.MarkerRecordedEventAttributes{MarkerName: "SideEffect", Details: map[string]*common.Payloads{"data": payloads(event)}},
	}}
}

func signal[T any](name string, payload T) *history.HistoryEvent {
	return &history.HistoryEvent{EventType: enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED, Attributes: &history.HistoryEvent_WorkflowExecutionSignaledEventAttributes{
		WorkflowExecutionSignaledEventAttributes: &history.WorkflowExecutionSignaledEventAttributes{SignalName: name, Input: payloads(payload)},
	}}
}

func scheduled(arguments json.RawMessage, attempts int32) *history.HistoryEvent {
	return &history.HistoryEvent{EventType: enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED, Attributes: &history.HistoryEvent_ActivityTaskScheduledEventAttributes{
		ActivityTaskScheduledEventAttributes: &history.ActivityTaskScheduledEventAttributes{
			ActivityId: "c", ActivityType: &common.ActivityType{Name: toolAppend},
			Input: payloads(wire.ToolInput{Arguments: arguments}), RetryPolicy: &common.RetryPolicy{MaximumAttempts: attempts},
		},
	}}
}

func completed(answer string) *history.HistoryEvent {
	return &history.HistoryEvent{EventType: enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED, Attributes: &history.HistoryEvent_WorkflowExecutionCompletedEventAttributes{
		WorkflowExecutionCompletedEventAttributes: &history.WorkflowExecutionCompletedEventAttributes{Result: payloads(protocol.Result{Text: answer, Stop: protocol.StopDone})},
	}}
}
