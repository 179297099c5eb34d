package chaos

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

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
	keys, code, other := newKeyring(t), json.RawMessage(`{"code":"a"}`), json.RawMessage(`{"code":"b"}`)
	grant := func(key, by, files string) protocol.Grant {
		proof := protocol.Proof{WorkflowID: "r", CallID: "c", Tool: toolAppend, Arguments: code, RequestedBy: requester, Workspace: files}
		return protocol.Grant{CallID: "c", By: by, Signature: keys.sign(key, by, proof.Statement(namespace))}
	}
	anas, bos := grant(ana, ana, "").Decision(), grant(bo, bo, "").Decision()
	var (
		first   = signal(protocol.SignalGranted, grant(ana, ana, ""))
		second  = signal(wire.SignalFromParent, wire.Relay{Decision: &bos})
		denied  = signal(protocol.SignalDenied, protocol.Denial{CallID: "c"})
		counted = marker(protocol.Event{Kind: protocol.EventGranted, CallID: "c", Decision: &anas})
		decided = marker(protocol.Event{Kind: protocol.EventDecided, CallID: "c", Decision: &bos})
		ran     = scheduled(code, 1)
		done    = completed("42")
	)
	judged := func(history events) []string {
		a := audit{id: "r", keys: keys, figures: &tally{}}
		return a.judge(history, "42", []protocol.Decision{anas, bos})
	}
	assert.Empty(t, judged(events{first, counted, second, denied, decided, ran, done}))

	for name, broken := range map[string]struct {
		history events
		problem string
	}{
		"too early":        {events{first, counted, ran, second, decided, done}, "without its grants: 1 of 2"},
		"one person twice": {events{first, counted, first, decided, ran, done}, "without its grants: 1 of 2"},
		"the requester":    {events{first, counted, signal(protocol.SignalGranted, grant(requester, requester, "")), decided, ran, done}, "without its grants: 1 of 2"},
		"another's key":    {events{first, counted, signal(protocol.SignalGranted, grant(requester, bo, "")), decided, ran, done}, "without its grants: 1 of 2"},
		"other files":      {events{first, counted, signal(protocol.SignalGranted, grant(bo, bo, "sha256:0")), decided, ran, done}, "without its grants: 1 of 2"},
		"other arguments":  {events{first, counted, second, decided, scheduled(other, 1), done}, "without its grants: 0 of 2"},
		"denied":           {events{first, counted, denied, second, decided, ran, done}, "after its denial"},
		"run twice":        {events{first, counted, second, decided, ran, ran, done}, "scheduled twice"},
		"decided twice":    {events{first, counted, second, decided, decided, ran, done}, "decided twice"},
		"retried":          {events{first, counted, second, decided, scheduled(code, 3), done}, "may be retried"},
		"first grant lost": {events{first, second, decided, ran, done}, "of ana on c was lost"},
		"last grant lost":  {events{first, counted, second, done}, "of bo on c was lost"},
		"never run":        {events{first, counted, second, decided, done}, "never scheduled"},
		"wrong answer":     {events{first, counted, second, decided, ran, completed("41")}, "wrong answer"},
		"no end":           {events{first, counted, second, decided, ran}, "did not complete"},
	} {
		problems := judged(broken.history)
		assert.Len(t, problems, 1, name)
		assert.Contains(t, strings.Join(problems, "\n"), broken.problem, name)
	}
}

func TestTheAuditFindsAWrongSideEffect(t *testing.T) {
	const line = "value=7\n"
	granted, denied := job{value: 7, verdict: protocol.Granted}, job{value: 7, verdict: protocol.Denied}
	assert.Empty(t, judgeEffect(granted, line))
	assert.Empty(t, judgeEffect(denied, ""))
	assert.Equal(t, "it ran 2 times", judgeEffect(granted, line+line))
	assert.Equal(t, "it ran 0 times", judgeEffect(granted, ""))
	assert.Equal(t, "it was denied, and ran", judgeEffect(denied, line))
	assert.Equal(t, "it wrote "+line, judgeEffect(job{value: 7, verdict: protocol.Granted, edit: true}, line))
}

func TestTheAuditFindsAWrongWorkspace(t *testing.T) {
	child := plan{stages: [][]job{{{token: "made", tool: toolWrite, value: 7}, {token: "denied", tool: toolDocker, verdict: protocol.Denied}}}}
	want := plan{stages: [][]job{{{tool: toolDelegate, child: child}}}}.files()
	assert.Empty(t, judgeFiles(want, map[string]string{"made": "value=7\n"}))
	assert.Equal(t, []string{"made was lost"}, judgeFiles(want, nil))
	assert.Equal(t, []string{`made holds "", not "value=7\n"`}, judgeFiles(want, map[string]string{"made": ""}))
	assert.Equal(t, []string{"denied should not be there"}, judgeFiles(want, map[string]string{"made": "value=7\n", "denied": ""}))
}

func TestAnOutageCountsOnlyIfItIsFelt(t *testing.T) {
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	c, l := cluster{figures: &tally{}}, newLink(t, site.Listener.Addr().String(), func(int) {})
	get := func() error {
		response, err := http.Get("http://" + l.address)
		if err == nil {
			response.Body.Close()
		}
		return err
	}

	pause := c.outage(pausedStore, time.Second)
	l.suffer(pause)
	assert.Equal(t, []string{pausedStore, storeAway}, c.figures.missing(pausedStore, storeAway))
	assert.NoError(t, get())
	assert.False(t, time.Now().Before(pause.until), "the reply came during the pause")

	away := c.outage(storeAway, time.Hour)
	away.cut = true
	l.suffer(away)
	assert.Error(t, get())
	assert.Empty(t, c.figures.missing(storeAway))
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
