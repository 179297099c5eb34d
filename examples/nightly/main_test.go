package main

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

func TestTheScheduleRunsTheAgent(t *testing.T) {
	c := temporaltest.Start(t).Client(t, client.Options{})
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("shop.log", []byte("ERROR the disk is full\n"), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	model := llmtest.Script(llmtest.Say("", llmtest.Call("search_files", `{"pattern":"ERROR"}`)), llmtest.Echo())
	ended := make(chan error, 1)
	go func() { ended <- run(ctx, c, model) }()

	var started *client.ScheduleWorkflowExecution
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		described, err := c.ScheduleClient().GetHandle(ctx, "nightly-report").Describe(ctx)
		require.NoError(t, err)
		require.NotEmpty(t, described.Info.RecentActions)
		assert.Equal(t, 3, described.Info.NextActionTimes[0].UTC().Hour())
		started = described.Info.RecentActions[0].StartWorkflowResult
	}, time.Minute, 200*time.Millisecond)

	var result protocol.Result
	require.NoError(t, c.GetWorkflow(ctx, started.WorkflowID, "").Get(ctx, &result))
	assert.Contains(t, result.Text, "the disk is full")
	assert.Contains(t, model.Requests()[0].System, "Nobody is watching")
	assert.ErrorIs(t, schedule(ctx, c), temporal.ErrScheduleAlreadyRunning, "a restart adds no second schedule")
	cancel()
	assert.NoError(t, <-ended)
}
