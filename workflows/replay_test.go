package workflows_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/internal/temporaltest"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
	"github.com/toolloop/toolloop/workflows"
)

var record = flag.String("record", "", "add histories of the present workflow to this new folder of testdata/histories")

func replay(path string, loop any) error {
	replayer, err := temporalworker.NewWorkflowReplayerWithOptions(temporalworker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return err
	}
	replayer.RegisterWorkflowWithOptions(loop, workflow.RegisterOptions{Name: protocol.Workflow})
	return replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), path)
}

// A failure here means that the change would break users' runs in flight. Never
// record these again to make it pass: see docs/contributing.md.
func TestReleasedHistoriesReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/histories/*/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	changed := func(ctx workflow.Context, input protocol.Input, carried json.RawMessage) (protocol.Result, error) {
		_ = workflow.Sleep(ctx, time.Second)
		return workflows.ToolLoop(ctx, input, carried)
	}
	for _, path := range paths {
		require.NoError(t, replay(path, workflows.ToolLoop), path)
		require.Error(t, replay(path, changed), "%s would not notice a change", path)
	}
}

// scenario is one run. Together they reach every kind of command.
type scenario struct {
	server  *temporaltest.Shared
	options worker.Options
	input   protocol.Input
	drive   func(l *live)
}

func scenarios() map[string]scenario {
	hour := protocol.Duration(time.Hour)
	finish := func(l *live) { l.result() }
	summarising := llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Tools) == 0 {
			return llmtest.Say("a summary")(ctx, req)
		}
		return llmtest.Say("", llmtest.Call("fill", sized{900}))(ctx, req)
	})
	object := raw(`{"type":"object","properties":{"code":{"type":"string"}}}`)
	elsewhere := tool.Policy{TaskQueue: "nobody", QueueTimeout: time.Second, Timeout: time.Second}
	return map[string]scenario{
		"pending-approval": {&steady, worker.Options{Model: calling(gated("x"))}, protocol.Input{ApprovalTimeout: hour}, func(l *live) { l.awaitPending(1) }},
		"parallel-calls": {&steady, worker.Options{Model: calling(gated("a"), free("b"), gated("c"), llmtest.Call("nope", ""))}, protocol.Input{ApprovalTimeout: hour}, func(l *live) {
			pending := l.awaitPending(2)
			l.signal(protocol.SignalGranted, 42)
			require.NoError(l.t, l.client.Approve(l.t.Context(), l.id, protocol.Grant{CallID: pending[0].CallID, Arguments: raw(`{"code":"edited"}`)}))
			l.signal(protocol.SignalDenied, pending[1].CallID)
			l.result()
		}},
		"expiry-and-reminders": {&steady, worker.Options{Model: calling(gated("x")), Webhook: &activities.Webhook{Slack: true, RemindEvery: time.Second}}, protocol.Input{ApprovalTimeout: protocol.Duration(3 * time.Second)}, finish},
		"compaction":           {&steady, worker.Options{Model: summarising, ContextTokens: 2000, Tools: []*tool.Tool{filler()}}, protocol.Input{MaxSteps: 6}, finish},
		"continue-as-new": {&restless, worker.Options{Model: calling(free("a"), gated("b"))}, protocol.Input{ApprovalTimeout: hour}, func(l *live) {
			id := l.awaitPending(1)[0].CallID
			l.pester(1)
			l.signal(protocol.SignalGranted, id)
			l.result()
		}},
		"stall": {&steady, worker.Options{Model: llmtest.Script(llmtest.Say("", free("x")), failing(llm.Rejected, "no credit"))}, protocol.Input{StallTimeout: hour}, func(l *live) {
			l.awaitState(protocol.StateStalled)
			l.signal(protocol.SignalResume, nil)
			l.eventually("it stalls again", func() bool { return len(l.events(protocol.EventStalled)) == 2 })
		}},
		"conversation": {&steady, worker.Options{Model: llmtest.Say("yes")}, protocol.Input{KeepOpen: hour, OutputSchema: raw(`{"type":"object"}`)}, func(l *live) {
			l.awaitState(protocol.StateIdle)
			l.signal(protocol.SignalMessage, "and?")
			l.eventually("it answers again", func() bool { return len(l.events(protocol.EventIdle)) == 2 })
			require.NoError(l.t, l.client.Cancel(l.t.Context(), l.id))
			_, _ = l.outcome()
		}},
		"existing-tools": {&steady, worker.Options{Model: calling(llmtest.Call("theirs", code{"x"}), llmtest.Call("absent", "{}"), llmtest.Call("child", "{}")), Tools: []*tool.Tool{
			tool.Existing("theirs", "", object, tool.Target{Activity: wire.ActivityScreenMessage, Positional: []string{"code"}}, tool.Policy{}),
			tool.Existing("absent", "", object, tool.Target{Activity: "Absent"}, elsewhere),
			tool.Existing("child", "", object, tool.Target{Workflow: "Absent"}, tool.Policy{TaskQueue: "nobody", Timeout: time.Second}),
		}}, protocol.Input{}, finish},
	}
}

func TestFreshHistoriesReplay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if *record != "" {
		dir = filepath.Join("testdata", "histories", *record)
		require.NoError(t, os.Mkdir(dir, 0o755))
	}
	for name, s := range scenarios() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if s.options.Webhook != nil {
				receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
				defer receiver.Close()
				s.options.Webhook.URL = receiver.URL
			}
			l := newLive(t, s.server, client.Options{Identity: "test"})
			l.startWorker(s.options, temporalworker.Options{})
			l.start(s.input)
			s.drive(l)
			for i, events := range l.chain() {
				encoded, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&history.History{Events: events})
				require.NoError(t, err)
				path := filepath.Join(dir, fmt.Sprintf("%s-%d.json", name, i+1))
				require.NoError(t, os.WriteFile(path, stickyQueue.ReplaceAll(encoded, []byte(`"name":"sticky"`)), 0o644))
				require.NoError(t, replay(path, workflows.ToolLoop))
			}
		})
	}
}

// stickyQueue matches the one place where a history names the host.
var stickyQueue = regexp.MustCompile(`"name":\s*"[^"]*:[0-9a-f-]{36}"`)
