package temporaltest_test

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
)

var temporal = temporaltest.Shared{DynamicConfig: []string{"limit.historyCount.suggestContinueAsNew=1"}}

func TestMain(m *testing.M) { os.Exit(temporal.Run(m)) }

func suggestsContinueAsNew(ctx workflow.Context) (bool, error) {
	return workflow.GetInfo(ctx).GetContinueAsNewSuggested(), nil
}

func runWorkflow(t *testing.T, c client.Client) (run client.WorkflowRun, suggested bool) {
	t.Helper()
	w := worker.New(c, t.Name(), worker.Options{})
	w.RegisterWorkflow(suggestsContinueAsNew)
	require.NoError(t, w.Start())
	defer w.Stop()
	options := client.StartWorkflowOptions{TaskQueue: t.Name(), WorkflowRunTimeout: time.Minute}
	run, err := c.ExecuteWorkflow(t.Context(), options, suggestsContinueAsNew)
	require.NoError(t, err)
	require.NoError(t, run.Get(t.Context(), &suggested))
	return run, suggested
}

func TestSharedServerStartsOnceWithItsSettings(t *testing.T) {
	server := temporal.Server(t)
	assert.Same(t, server, temporal.Server(t))
	_, suggested := runWorkflow(t, server.Client(t, client.Options{}))
	assert.True(t, suggested)
}

func TestNamespaceRunsWorkflowsAndLacksTheAttribute(t *testing.T) {
	server := temporal.Server(t)
	name := server.Namespace(t)
	c := server.Client(t, client.Options{Namespace: name})
	runWorkflow(t, c)
	for namespace, want := range map[string]bool{name: false, "default": true} {
		list, err := c.OperatorService().ListSearchAttributes(t.Context(), &operatorservice.ListSearchAttributesRequest{Namespace: namespace})
		require.NoError(t, err)
		_, has := list.GetCustomAttributes()["ToolLoopState"]
		assert.Equal(t, want, has, namespace)
	}
}

func TestRestartKeepsDataAndClientsUntilCleanup(t *testing.T) {
	var address string
	t.Run("own server", func(t *testing.T) {
		server := temporaltest.Start(t)
		address = server.Address
		c := server.Client(t, client.Options{})
		run, suggested := runWorkflow(t, c)
		assert.False(t, suggested)

		server.Kill(t)
		assertNotListening(t, address)
		server.Restart(t)
		assert.NoError(t, c.GetWorkflow(t.Context(), run.GetID(), "").Get(t.Context(), nil))
	})
	if address != "" {
		assertNotListening(t, address)
	}
}

func assertNotListening(t *testing.T, address string) {
	t.Helper()
	assert.Eventually(t, func() bool {
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	}, 10*time.Second, 10*time.Millisecond)
}
