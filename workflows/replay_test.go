package workflows_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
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

	"github.com/toolloop/toolloop/protocol"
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
// record these again to make it pass: see CONTRIBUTING.md.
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

func TestFreshHistoriesReplay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if *record != "" {
		dir = filepath.Join("testdata", "histories", *record)
		require.NoError(t, os.Mkdir(dir, 0o755))
	}
	all := scenarios()
	maps.Copy(all, approvalScenarios(t))
	maps.Copy(all, treeScenarios(t))
	for name, s := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if s.options.Webhook != nil {
				receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
				defer receiver.Close()
				s.options.Webhook.URL = receiver.URL
			}
			l := newLive(t, s.server, client.Options{Identity: "test"})
			l.startWorker(s.options, temporalworker.Options{})
			if s.input.NotifyParent {
				l.startAsChild(s.input)
			} else {
				l.start(s.input)
			}
			s.drive(l)
			var histories [][]*history.HistoryEvent
			for run := l; run != nil; run = run.child() {
				histories = append(histories, run.chain()...)
			}
			for i, events := range histories {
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

func TestRewordingBreaksNoReplay(t *testing.T) {
	workflows.Reword(t)
	paths, err := filepath.Glob("testdata/histories/*/wording-1.json")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		require.NoError(t, replay(path, workflows.ToolLoop), path)
	}
}
