//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

// BenchmarkLatency runs a line of Python in the sandbox and in the same interpreter
// outside, in turns, and reports medians. Run it with -benchtime 300x.
func BenchmarkLatency(b *testing.B) {
	const sum = "print(sum(range(101)))"
	box := open(b, Options{})
	var inside, bare []time.Duration
	measure := func(times *[]time.Duration, run func() string) {
		time.Sleep(20 * time.Millisecond) // The kernel frees namespaces later, which must not slow the other's turn.
		began := time.Now()
		out := run()
		*times = append(*times, time.Since(began))
		require.Equal(b, "5050\n", out)
	}
	for b.Loop() {
		measure(&inside, func() string { return contract.Run(b, box, contract.Python(sum)).Stdout })
		measure(&bare, func() string {
			cmd := exec.Command(box.interpreters["python3"], "-c", sum)
			cmd.Env = []string{"LANG=C.UTF-8"}
			out, _ := cmd.Output() // A failure shows in the output.
			return string(out)
		})
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(median(inside), "sandbox-ms")
	b.ReportMetric(median(bare), "bare-ms")
	b.ReportMetric(median(inside)/median(bare), "sandbox/bare")
	b.ReportMetric(0, "ns/op")
}
