// Package bench measures whole runs on a real server, each beside a baseline
// from the same run. Use make bench.
package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const (
	resultBytes   = 5 << 10
	baselineQueue = "baseline"
	bareModel     = "bareModel"
)

// prose is varied text, with the lines and quotes that JSON has to escape.
func prose(seed, size int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	var text strings.Builder
	for text.Len() < size {
		for range 2 + random.IntN(8) {
			text.WriteByte(byte('a' + random.IntN(26)))
		}
		text.WriteString([]string{" ", " ", " ", " ", " ", " ", " ", " ", ", ", ".\n", ` "it" `}[random.IntN(11)])
	}
	return text.String()[:size]
}

// bareLoop is two activities a step. Without resend it is the floor for any
// agent; with it, it records the conversation as other libraries do.
func bareLoop(ctx workflow.Context, steps int, resend bool) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	var transcript []string
	for ; steps > 0; steps-- {
		if !resend && workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return workflow.NewContinueAsNewError(ctx, bareLoop, steps, resend)
		}
		if err := workflow.ExecuteActivity(ctx, bareModel, transcript).Get(ctx, nil); err != nil {
			return err
		}
		var result string
		if err := workflow.ExecuteActivity(ctx, bareTool, steps).Get(ctx, &result); err != nil {
			return err
		}
		if resend {
			transcript = append(transcript, result)
		}
	}
	return nil
}

func bareTool(_ context.Context, step int) (string, error) { return prose(step, resultBytes), nil }

func startBaseline(b *testing.B, c client.Client, onStep func()) {
	w := temporalworker.New(c, baselineQueue, temporalworker.Options{})
	w.RegisterWorkflow(bareLoop)
	w.RegisterActivityWithOptions(func(context.Context, []string) (string, error) {
		onStep()
		return "read", nil
	}, activity.RegisterOptions{Name: bareModel})
	w.RegisterActivity(bareTool)
	require.NoError(b, w.Start())
	b.Cleanup(w.Stop)
}

func runBare(ctx context.Context, c client.Client, id string, steps int, resend bool) error {
	run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: id, TaskQueue: baselineQueue}, bareLoop, steps, resend)
	if err != nil {
		return err
	}
	return run.Get(ctx, nil)
}

// historyBytes is what the server counts for a whole chain.
func historyBytes(b *testing.B, c client.Client, id string) (total int64, executions int) {
	for runID := ""; ; {
		described, err := c.DescribeWorkflow(b.Context(), id, runID)
		require.NoError(b, err)
		info := described.RawResponse.GetWorkflowExecutionInfo()
		total, executions = total+info.GetHistorySizeBytes(), executions+1
		events := c.GetWorkflowHistory(b.Context(), id, info.GetExecution().GetRunId(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		require.True(b, events.HasNext())
		first, err := events.Next()
		require.NoError(b, err)
		if runID = first.GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(); runID == "" {
			return total, executions
		}
	}
}

func timed(b *testing.B, work func() error) time.Duration {
	start := time.Now()
	require.NoError(b, work())
	return time.Since(start)
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func percentile(samples []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1]
}

func runID(kind string, n int) string { return fmt.Sprintf("%s-%d", kind, n) }
