package bench

import (
	"context"
	"encoding/json"
	"flag"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

var steps = flag.Int("steps", 10_000, "the length of the long run")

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

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // Pools are emptied over two cycles.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc+stats.StackInuse) / (1 << 20)
}

// BenchmarkLongRun runs the floor before and after, so that a machine that
// drifts, and a database that grows, weigh on both alike.
func BenchmarkLongRun(b *testing.B) {
	const resendSteps = 100
	require.GreaterOrEqual(b, *steps, 1500, "-steps")
	floorSteps := max(*steps/20, 200)
	c := temporaltest.Start(b).Client(b, client.Options{})
	startBaseline(b, c)

	reached := make([]time.Time, *steps+1)
	var early, late float64
	runs := startWorker(b, c, reader(func(step int) {
		reached[step] = time.Now()
		// Memory rises and falls with each compaction, so take the peak over a few,
		// away from the steps that are timed.
		switch left := *steps - step; {
		case step%20 != 0:
		case step > 700 && step <= 1000:
			early = max(early, liveHeap())
		case left > 100 && left <= 400:
			late = max(late, liveHeap())
		}
	}))

	floor := timed(b, func() error { return runBare(b.Context(), c, "floor-before", floorSteps, false) })
	ours := timed(b, func() error { return runSteps(b, runs, "long", *steps) }) / time.Duration(*steps)
	floor += timed(b, func() error { return runBare(b.Context(), c, "floor-after", floorSteps, false) })
	floor /= time.Duration(2 * floorSteps)
	resend := timed(b, func() error { return runBare(b.Context(), c, "resend", resendSteps, true) }) / resendSteps

	overContent := func(id string, steps int) float64 {
		total, _ := historyBytes(b, c, id)
		return float64(total) / float64(steps*resultBytes)
	}
	_, executions := historyBytes(b, c, "long")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(executions), "executions")
	b.ReportMetric(ms(ours), "ms/step")
	b.ReportMetric(ms(floor), "floor-ms/step")
	b.ReportMetric(ms(resend), "resend-ms/step")
	b.ReportMetric(float64(ours)/float64(floor), "time/floor")
	b.ReportMetric(float64(reached[*steps].Sub(reached[*steps-100]))/float64(reached[101].Sub(reached[1])), "last100/first100")
	b.ReportMetric(overContent("long", *steps), "history/content")
	b.ReportMetric(overContent("floor-before", floorSteps), "floor-history/content")
	b.ReportMetric(overContent("resend", resendSteps), "resend-history/content")
	b.ReportMetric(early, "early-MiB")
	b.ReportMetric(late/early, "late/early-memory")
}

// BenchmarkThroughput takes turns between the two, 100 runs at once.
func BenchmarkThroughput(b *testing.B) {
	const atOnce, stepsEach, rounds = 100, 25, 2
	c := temporaltest.Start(b).Client(b, client.Options{})
	startBaseline(b, c)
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
