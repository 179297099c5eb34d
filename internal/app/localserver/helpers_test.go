package localserver_test

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/app/localserver"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
)

const taskQueue = "test"

func eachProgram(t *testing.T, test func(t *testing.T, program string)) {
	t.Run("cli", func(t *testing.T) { test(t, need.Program(t, "temporal")) })
	t.Run("devserver", func(t *testing.T) { test(t, temporaltest.Devserver(t)) })
}

func start(t *testing.T, opts localserver.Options) *localserver.Server {
	t.Helper()
	opts.DieWithProcess = true
	server, err := localserver.Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Kill()) })
	return server
}

func dial(t *testing.T, server *localserver.Server) client.Client {
	t.Helper()
	quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	c, err := client.DialContext(t.Context(), client.Options{HostPort: server.Address, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// echoSignal sets the search attribute, waits for a signal and returns its text.
func echoSignal(ctx workflow.Context) (string, error) {
	if err := workflow.UpsertTypedSearchAttributes(ctx, temporal.NewSearchAttributeKeyKeyword("ToolLoopState").ValueSet("waiting")); err != nil {
		return "", err
	}
	var text string
	workflow.GetSignalChannel(ctx, "text").Receive(ctx, &text)
	return text, nil
}

func withWorker(t *testing.T, server *localserver.Server, use func(context.Context, client.Client)) {
	t.Helper()
	c := dial(t, server)
	w := worker.New(c, taskQueue, worker.Options{StickyScheduleToStartTimeout: time.Second})
	w.RegisterWorkflow(echoSignal)
	require.NoError(t, w.Start())
	defer w.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	use(ctx, c)
}

// beginRun leaves a run waiting, and finds it by the search attribute.
func beginRun(t *testing.T, server *localserver.Server, id string) {
	t.Helper()
	withWorker(t, server, func(ctx context.Context, c client.Client) {
		_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: taskQueue}, echoSignal)
		require.NoError(t, err)
		require.Eventually(t, func() bool { return isListedAsWaiting(ctx, c, id) }, time.Minute, 100*time.Millisecond)
	})
}

func isListedAsWaiting(ctx context.Context, c client.Client, id string) bool {
	count, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
		Query: "ToolLoopState = 'waiting' AND WorkflowId = '" + id + "'",
	})
	return err == nil && count.GetCount() == 1
}

func finishRun(t *testing.T, server *localserver.Server, id string) {
	t.Helper()
	withWorker(t, server, func(ctx context.Context, c client.Client) {
		assert.True(t, isListedAsWaiting(ctx, c, id))
		require.NoError(t, c.SignalWorkflow(ctx, id, "", "text", "still here"))
		var text string
		require.NoError(t, c.GetWorkflow(ctx, id, "").Get(ctx, &text))
		assert.Equal(t, "still here", text)
	})
}

func assertNotRunning(t *testing.T, dir string) {
	t.Helper()
	_, err := localserver.Find(t.Context(), dir)
	assert.ErrorIs(t, err, localserver.ErrNotRunning)
}

func assertServes(t *testing.T, server *localserver.Server) {
	t.Helper()
	assert.NoError(t, localserver.CheckNamespace(t.Context(), dial(t, server).WorkflowService(), "default"))
}

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func portOf(address string) int { return int(netip.MustParseAddrPort(address).Port()) }
