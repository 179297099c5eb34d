package bench

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

type page struct {
	N    int    `json:"n"`
	Text string `json:"text,omitempty"`
}

// reader is a model that reads one page after another, and tells onStep of each.
func reader(onStep func(step int)) llm.Model {
	return llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		if len(req.Tools) == 0 {
			return llmtest.Say(prose(len(req.Messages[0].Text), 2<<10))(ctx, req)
		}
		var last page
		if n := len(req.Messages); n > 2 {
			if result := req.Messages[n-1].Results[0]; result.Failed {
				return llm.Reply{}, &llm.Error{Kind: llm.Rejected, Message: result.Content}
			}
			if err := json.Unmarshal([]byte(req.Messages[n-2].Calls[0].Arguments), &last); err != nil {
				return llm.Reply{}, err
			}
		}
		onStep(last.N + 1)
		return llmtest.Say("", llmtest.Call("read", page{N: last.N + 1}))(ctx, req)
	})
}

// BenchmarkThroughput takes turns between the two, 100 runs at once.
func BenchmarkThroughput(b *testing.B) {
	const atOnce, stepsEach, rounds = 100, 25, 2
	server := temporaltest.Start(b)
	c := server.Client(b, client.Options{})
	startBaseline(b, c, func() {})
	runs := plain(b, reader(func(int) {})).start(b, server, protocol.DefaultTaskQueue)
	together := func(round int, run func(n int) error) time.Duration {
		var group errgroup.Group
		return timed(b, func() error {
			for n := range atOnce {
				group.Go(func() error { return run(round*atOnce + n) })
			}
			return group.Wait()
		})
	}
	var floor, ours time.Duration
	for round := range rounds {
		floor += together(round, func(n int) error { return runBare(b.Context(), c, runID("floor", n), stepsEach, false) })
		ours += together(round, func(n int) error { return runs.run(b, runID("ours", n), stepsEach) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(atOnce*stepsEach*rounds/ours.Seconds(), "steps/s")
	b.ReportMetric(atOnce*stepsEach*rounds/floor.Seconds(), "floor-steps/s")
	b.ReportMetric(float64(floor)/float64(ours), "rate/floor")
}

// BenchmarkServerSettings times a step with the settings that docs/guides/operations.md
// recommends, beside Temporal's defaults.
func BenchmarkServerSettings(b *testing.B) {
	const count = 100
	perStep := func(settings ...string) time.Duration {
		runs := plain(b, reader(func(int) {})).start(b, temporaltest.Start(b, settings...), protocol.DefaultTaskQueue)
		return timed(b, func() error { return runs.run(b, "run", count) }) / count
	}
	tuned := perStep()
	untuned := perStep("system.enableActivityEagerExecution=false", "history.transferProcessorMaxPollRPS=20")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(tuned), "ms/step")
	b.ReportMetric(ms(untuned), "default-ms/step")
	b.ReportMetric(float64(untuned)/float64(tuned), "default/tuned")
}
