package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/toolloop/toolloop/internal/testkit/billing"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// writing has the reader write a word every 20 ms before each call.
func writing(length time.Duration) llm.Model {
	return llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
			req.OnText("word ")
		}
		return reader(func(int) {}).Complete(ctx, req)
	})
}

// BenchmarkBilling counts what Temporal Cloud would bill for a step, with the run's start
// and end spread over its steps. The runs mostly wait, so they all go at once.
func BenchmarkBilling(b *testing.B) {
	const watchers = 5
	server := temporaltest.Start(b)
	var all errgroup.Group
	var report []func()
	for _, kind := range setups {
		for length, steps := range map[time.Duration]int{5 * time.Second: 20, 30 * time.Second: 4} {
			for audience, count := range map[string]int{"unwatched": 0, "watched": watchers} {
				id, meter := fmt.Sprintf("%s-%s-%s", kind.name, length, audience), new(billing.Meter)
				s := kind.new(b, writing(length))
				s.client.ConnectionOptions = meter.Options().ConnectionOptions
				runs := s.start(b, server, id)
				require.NoError(b, runs.begin(b, id, steps))
				all.Go(func() error { return runs.finish(b, id, steps) })
				for range count {
					all.Go(func() error { return watch(b.Context(), runs, id) })
				}
				report = append(report, func() {
					actions := meter.Actions()
					b.ReportMetric(float64(actions.Total())/float64(steps), id+"-actions/step")
					b.ReportMetric(float64(actions[billing.Heartbeat])/float64(steps), id+"-heartbeats/step")
				})
			}
		}
	}
	require.NoError(b, all.Wait())
	for _, figures := range report {
		figures()
	}

	const floorSteps = 20
	var meter billing.Meter
	c := server.Client(b, meter.Options())
	startBaseline(b, c, func() {})
	require.NoError(b, runBare(b.Context(), c, "floor", floorSteps, false))
	b.ReportMetric(float64(meter.Actions().Total())/floorSteps, "floor-actions/step")
	b.ReportMetric(0, "ns/op")
}

func watch(ctx context.Context, runs runner, id string) error {
	for _, err := range runs.Watch(ctx, id) {
		if err != nil {
			return err
		}
	}
	return nil
}
