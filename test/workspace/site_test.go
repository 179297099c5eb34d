// Package workspace follows a run's files from end to end: through the real
// programs, Docker and an S3 server, with workers killed on the way.
package workspace

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/internal/testkit/s3test"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

const (
	runID         = "run"
	configuration = `
model: {provider: anthropic, name: scripted, base_url: %q}
store: %s
tools:
  workspace:
  code_exec: {images: {python: %q}, pull: false, warm: 1, timeout: 5m, repeatable: true}
  %s
`
)

type arguments map[string]any

// site has one run and one worker at a time. Workers share nothing but the
// services, the configuration and the file root.
type site struct {
	t        *testing.T
	engine   dockertest.Engine
	model    *llmtest.Model
	temporal client.Client
	runs     *toolloop.Client
	env      []string
	config   string
	store    string
	worker   *rig.Process
}

// start begins a run whose model makes one call a step. moreTools is a line of YAML.
func start(t *testing.T, moreTools string, calls ...llm.Call) *site {
	s := &site{t: t, engine: dockertest.Shared(t)}
	var turns []llmtest.Func
	for _, call := range calls {
		turns = append(turns, llmtest.Say("", call))
	}
	s.model = llmtest.Script(append(turns, llmtest.Say("Done."))...)
	bucket, server := s3test.Start(t), temporaltest.Start(t)
	s.temporal = server.Client(t, client.Options{})
	s.runs = toolloop.NewClient(s.temporal, toolloop.Options{})
	s.store = bucket.URL
	s.env = append(bucket.Env(), "TEMPORAL_ADDRESS="+server.Address, "DOCKER_HOST="+s.engine.Host)
	s.config = rig.WriteFile(t, t.TempDir(), "toolloop.yaml",
		fmt.Sprintf(configuration, modelmock.New(t, modelmock.Anthropic, s.model).URL, bucket.URL, s.engine.Image, moreTools))
	s.replaceWorker()
	_, err := s.runs.Start(t.Context(), runID, protocol.Input{Task: "Work on the files."})
	require.NoError(t, err)
	return s
}

func (s *site) replaceWorker() {
	if s.worker != nil {
		s.worker.Kill()
	}
	s.worker = rig.Worker(s.t, append([]string{"TMPDIR=" + s.t.TempDir()}, s.env...), "--config", s.config)
}

// starter runs a command that must succeed, and returns its output.
func (s *site) starter(args ...string) string {
	s.t.Helper()
	process := rig.Start(s.t, rig.Command(s.t, s.env, "starter", append(args, "--store", s.store)...))
	require.Zero(s.t, process.Wait(s.t), process.Stderr.String())
	return process.Stdout.String()
}

// awaitApproval returns the call that waits.
func (s *site) awaitApproval() (call protocol.Pending) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		pending, err := s.runs.Pending(s.t.Context(), runID)
		require.NoError(t, err)
		require.Len(t, pending, 1, "results so far: %v", s.results())
		call = pending[0]
	}, rig.Patience, 100*time.Millisecond)
	return call
}

// approveOnAnotherWorker kills the worker that asked, before it grants the call.
func (s *site) approveOnAnotherWorker() protocol.Pending {
	s.t.Helper()
	call := s.awaitApproval()
	s.replaceWorker()
	s.starter("approve", runID, call.CallID)
	return call
}

// finish waits for the run's end, which a call that needs approval would hold up.
func (s *site) finish() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), rig.Patience)
	defer cancel()
	_, err := s.runs.Result(ctx, runID)
	require.NoError(s.t, err, "results so far: %v", s.results())
	s.worker.Kill() // the files must be within reach without it
}

// conversation is as the model last saw it.
func (s *site) conversation() []llm.Message {
	if requests := s.model.Requests(); len(requests) > 0 {
		return requests[len(requests)-1].Messages
	}
	return nil
}

// results has one for each call that has ended.
func (s *site) results() (contents []string) {
	for _, message := range s.conversation() {
		for _, result := range message.Results {
			contents = append(contents, result.Content)
		}
	}
	return contents
}

func shell(code string, inputs ...string) llm.Call {
	return llmtest.Call("code_exec", arguments{"language": "bash", "code": code, "inputs": append([]string{}, inputs...)})
}
