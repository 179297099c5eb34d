package worker_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	temporalworker "go.temporal.io/sdk/worker"
	"google.golang.org/protobuf/proto"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

var server = temporaltest.Shared{DynamicConfig: temporaltest.QuickDrainage}

func TestMain(m *testing.M) { os.Exit(server.Run(m)) }

// team is a task queue of its own on the shared server, and one run on it.
type team struct {
	t      *testing.T
	ctx    context.Context
	client client.Client
	runs   *toolloop.Client
	queue  string
	runID  string
	log    *logBuffer
}

func newTeam(t *testing.T) *team { return newTeamWith(t, client.Options{}) }

func newTeamWith(t *testing.T, options client.Options) *team {
	t.Parallel()
	m := &team{t: t, queue: rand.Text(), runID: rand.Text(), log: &logBuffer{}}
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(m.log, nil)))
	m.client = server.Server(t).Client(t, options)
	m.runs = toolloop.NewClient(m.client, toolloop.Options{TaskQueue: m.queue, DataConverter: options.DataConverter})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	m.ctx = ctx
	return m
}

// plugged returns the team's own worker with the plugin on it.
func (m *team) plugged(options worker.Options, own temporalworker.Options) temporalworker.Worker {
	plugin, err := worker.NewPlugin(options)
	require.NoError(m.t, err)
	own.Plugins = []temporalworker.Plugin{plugin}
	return temporalworker.New(m.client, m.queue, own)
}

func (m *team) start(w temporalworker.Worker) {
	require.NoError(m.t, w.Start())
	m.t.Cleanup(w.Stop)
}

func (m *team) begin() {
	_, err := m.runs.Start(m.ctx, m.runID, protocol.Input{Task: "Do the work."})
	require.NoError(m.t, err)
}

func (m *team) finish() {
	result, err := m.runs.Result(m.ctx, m.runID)
	require.NoError(m.t, err)
	require.Equal(m.t, protocol.StopDone, result.Stop)
}

// call has a model make these calls in one step, and returns what it reads back.
func (m *team) call(tools []*tool.Tool, calls ...llm.Call) []llm.Result {
	model := calling(calls...)
	m.start(m.plugged(worker.Options{Model: model, Tools: tools}, temporalworker.Options{}))
	m.begin()
	m.finish()
	return lastResults(model)
}

func calling(calls ...llm.Call) *llmtest.Model {
	return llmtest.Script(llmtest.Say("", calls...), llmtest.Say("Done."))
}

func lastResults(model *llmtest.Model) []llm.Result {
	requests := model.Requests()
	messages := requests[len(requests)-1].Messages
	return messages[len(messages)-1].Results
}

func (m *team) pending() protocol.Pending {
	var pending []protocol.Pending
	require.EventuallyWithT(m.t, func(c *assert.CollectT) {
		var err error
		pending, err = m.runs.Pending(m.ctx, m.runID)
		assert.NoError(c, err)
		assert.Len(c, pending, 1)
	}, time.Minute, 50*time.Millisecond)
	return pending[0]
}

func (m *team) history() *history.History {
	var all history.History
	for events := m.client.GetWorkflowHistory(m.ctx, m.runID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(m.t, err)
		all.Events = append(all.Events, event)
	}
	return &all
}

// recorded reports whether text is anywhere in the history, payloads and failures included.
func (m *team) recorded(text string) bool {
	stored, err := proto.Marshal(m.history())
	require.NoError(m.t, err)
	return bytes.Contains(stored, []byte(text))
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// answering is a tool without arguments.
func answering[T any](name string, policy tool.Policy, run func(context.Context) (T, error)) *tool.Tool {
	return tool.New(name, "", func(ctx context.Context, _ struct{}) (T, error) { return run(ctx) }, policy)
}

func returning[T any](name string, value T, err error) *tool.Tool {
	return answering(name, tool.Policy{}, func(context.Context) (T, error) { return value, err })
}

// callEach calls tools that take no arguments, and returns each result by its tool's name.
func (m *team) callEach(tools ...*tool.Tool) map[string]llm.Result {
	var calls []llm.Call
	for _, t := range tools {
		calls = append(calls, llmtest.Call(t.Spec().Name, ""))
	}
	results := map[string]llm.Result{}
	for i, result := range m.call(tools, calls...) {
		results[calls[i].Name] = result
	}
	return results
}

// token has a well-known shape. It is in two parts so that no scanner takes it for a leak.
const token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"

func silent() log.Logger { return log.NewStructuredLogger(slog.New(slog.DiscardHandler)) }
