package bench

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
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
			if err := json.Unmarshal([]byte(req.Messages[n-2].Calls[0].Arguments), &last); err != nil {
				return llm.Reply{}, err
			}
		}
		onStep(last.N + 1)
		return llmtest.Say("", llmtest.Call("read", page{N: last.N + 1}))(ctx, req)
	})
}

func startWorker(b *testing.B, c client.Client, model llm.Model, tools ...*tool.Tool) *toolloop.Client {
	read := tool.New("read", "Read a page.", func(_ context.Context, p page) (page, error) {
		return page{p.N, prose(p.N, resultBytes)}, nil
	}, tool.Policy{})
	w, err := worker.New(c, protocol.DefaultTaskQueue, worker.Options{Model: model, Tools: append(tools, read), MaxSteps: 1 << 20, ContextTokens: 128_000})
	require.NoError(b, err)
	require.NoError(b, w.Start())
	b.Cleanup(w.Stop)
	return toolloop.NewClient(c, toolloop.Options{})
}

func runSteps(b *testing.B, runs *toolloop.Client, id string, steps int) error {
	if _, err := runs.Start(b.Context(), id, protocol.Input{Task: "Read on.", MaxSteps: steps}); err != nil {
		return err
	}
	result, err := runs.Result(b.Context(), id)
	if err == nil && result.Steps != steps {
		b.Errorf("run %s stopped with %s after %d steps", id, result.Stop, result.Steps)
	}
	return err
}

// BenchmarkThroughput takes turns between the two, 100 runs at once.
func BenchmarkThroughput(b *testing.B) {
	const atOnce, stepsEach, rounds = 100, 25, 2
	c := temporaltest.Start(b).Client(b, client.Options{})
	startBaseline(b, c, func() {})
	runs := startWorker(b, c, reader(func(int) {}))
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
		ours += together(round, func(n int) error { return runSteps(b, runs, runID("ours", n), stepsEach) })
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
		c := temporaltest.Start(b, settings...).Client(b, client.Options{})
		runs := startWorker(b, c, reader(func(int) {}))
		return timed(b, func() error { return runSteps(b, runs, "run", count) }) / count
	}
	tuned := perStep()
	plain := perStep("system.enableActivityEagerExecution=false", "history.transferProcessorMaxPollRPS=20")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ms(tuned), "ms/step")
	b.ReportMetric(ms(plain), "default-ms/step")
	b.ReportMetric(float64(plain)/float64(tuned), "default/tuned")
}
