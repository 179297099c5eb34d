package bench

import (
	"flag"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/protocol"
)

var steps = flag.Int("steps", 10_000, "the length of the long run")

func BenchmarkLongRun(b *testing.B) {
	for _, kind := range setups {
		b.Run(kind.name, func(b *testing.B) { longRun(b, kind.new) })
	}
}

// longRun has our run and the floor take turns, so that a machine that
// drifts, and a database that grows, weigh on both alike.
func longRun(b *testing.B, setUp newSetup) {
	const ourTurn, floorTurn, resendSteps = 40, 20, 100
	require.GreaterOrEqual(b, *steps, 1500, "-steps")
	floorSteps := *steps / ourTurn * floorTurn
	server := temporaltest.Start(b)
	c := server.Client(b, client.Options{})

	floorRun := newPacer()
	startBaseline(b, c, floorRun.pause)
	var floorEnd errgroup.Group
	floorEnd.Go(func() error { return runBare(b.Context(), c, "floor", floorSteps+1, false) })
	<-floorRun.paused

	var (
		ours, floor []time.Duration // from each model call to the next
		resumed     time.Time
		memory      peaks
	)
	runs := setUp(b, reader(func(step int) {
		if step > 1 {
			ours = append(ours, time.Since(resumed))
		}
		memory.sample(step)
		if step%ourTurn == 0 {
			for range floorTurn {
				floor = append(floor, floorRun.step())
			}
		}
		resumed = time.Now()
	})).start(b, server, protocol.DefaultTaskQueue)
	require.NoError(b, runs.run(b, "long", *steps))
	floorRun.release()
	require.NoError(b, floorEnd.Wait())
	resend := timed(b, func() error { return runBare(b.Context(), c, "resend", resendSteps, true) }) / resendSteps

	overContent := func(id string, steps int) float64 {
		total, _ := historyBytes(b, c, id)
		return float64(total) / float64(steps*resultBytes)
	}
	_, executions := historyBytes(b, c, "long")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(executions), "executions")
	b.ReportMetric(meanMS(ours), "ms/step")
	b.ReportMetric(meanMS(floor), "floor-ms/step")
	b.ReportMetric(ms(resend), "resend-ms/step")
	b.ReportMetric(meanMS(ours)/meanMS(floor), "time/floor")
	b.ReportMetric(slowdown(ours, 100), "last100/first100")
	b.ReportMetric(slowdown(floor, 3*floorTurn), "floor-last/first")
	b.ReportMetric(overContent("long", *steps), "history/content")
	b.ReportMetric(overContent("floor", floorSteps+1), "floor-history/content")
	b.ReportMetric(overContent("resend", resendSteps), "resend-history/content")
	b.ReportMetric(memory.early, "early-MiB")
	b.ReportMetric(memory.late/memory.early, "late/early-memory")
}

// pacer holds a run at each step until it is told to go on.
type pacer struct{ paused, proceed, released chan struct{} }

func newPacer() pacer { return pacer{make(chan struct{}), make(chan struct{}), make(chan struct{})} }

func (p pacer) pause() {
	select {
	case p.paused <- struct{}{}:
		<-p.proceed
	case <-p.released:
	}
}

func (p pacer) step() time.Duration {
	start := time.Now()
	p.proceed <- struct{}{}
	<-p.paused
	return time.Since(start)
}

func (p pacer) release() {
	close(p.released)
	close(p.proceed)
}

// peaks is live memory in MiB, before step 1,000 and before the end. It rises
// and falls with each compaction, so each is the highest over a few.
type peaks struct{ early, late float64 }

func (p *peaks) sample(step int) {
	switch {
	case step%20 != 0:
	case step > 700 && step <= 1000:
		p.early = max(p.early, liveMiB())
	case step > *steps-300:
		p.late = max(p.late, liveMiB())
	}
}

func liveMiB() float64 {
	runtime.GC()
	runtime.GC() // Pools are emptied over two cycles.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc+stats.StackInuse) / (1 << 20)
}

func slowdown(steps []time.Duration, count int) float64 {
	return meanMS(steps[len(steps)-count:]) / meanMS(steps[:count])
}

func meanMS(durations []time.Duration) float64 {
	var total time.Duration
	for _, d := range durations {
		total += d
	}
	return ms(total) / float64(len(durations))
}
