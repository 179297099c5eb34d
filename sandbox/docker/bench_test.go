package docker

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

const sum = "print(sum(range(101)))"

// BenchmarkLatency takes the ways to run a program in turn, each on a settled
// engine, and reports medians. Run it with -benchtime 30x.
func BenchmarkLatency(b *testing.B) {
	warm, cold := sharedRig(b, func(o *Options) { o.Warm = 2 }), sharedRig(b, nil)
	run := func(r rig) func() string {
		return func() string { return contract.Run(b, r, contract.Python(sum)).Stdout }
	}
	times := map[string][]time.Duration{}
	measure := func(name string, way func() string) {
		warm.awaitIdle(b, 2)
		cold.awaitIdle(b, 0)
		began := time.Now()
		out := way()
		times[name] = append(times[name], time.Since(began))
		require.Contains(b, out, "5050")
	}
	for b.Loop() {
		measure("warm", run(warm))
		measure("cold", run(cold))
		measure("docker-run", func() string { return cold.on.Docker(b, dockerRun(cold)...) })
		times["bare"] = append(times["bare"], bareInterpreter(b, cold))
	}
	require.Zero(b, warm.Stats().ColdStarts)

	ms := map[string]float64{}
	for name, all := range times {
		slices.Sort(all)
		ms[name] = all[len(all)/2].Seconds() * 1000
		b.ReportMetric(ms[name], name+"-ms")
	}
	b.ReportMetric(ms["docker-run"]/ms["warm"], "docker-run/warm")
	b.ReportMetric(ms["docker-run"]/ms["cold"], "docker-run/cold")
	b.ReportMetric(ms["warm"]/ms["bare"], "warm/bare")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkDrained keeps four callers busy, so that the pool cannot fill, and
// counts removals in. Run it with -benchtime 3x.
func BenchmarkDrained(b *testing.B) {
	const callers, each = 4, 10
	r := sharedRig(b, func(o *Options) { o.Warm = 2 })
	burst := func(run func() (string, error)) time.Duration {
		r.awaitIdle(b, 2)
		began := time.Now()
		var all sync.WaitGroup
		for range callers {
			all.Go(func() {
				for range each {
					out, err := run()
					assert.NoError(b, err)
					assert.Equal(b, "5050\n", out)
				}
			})
		}
		all.Wait()
		r.awaitIdle(b, 2)
		return time.Since(began)
	}
	var ours, theirs time.Duration
	for b.Loop() {
		ours += burst(func() (string, error) {
			result, err := r.Run(b.Context(), contract.Python(sum))
			return result.Stdout, err
		})
		theirs += burst(func() (string, error) {
			out, err := r.on.Command(dockerRun(r)...).Output()
			return string(out), err
		})
	}
	runs := float64(b.N * callers * each)
	b.ReportMetric(runs/ours.Seconds(), "runs/s")
	b.ReportMetric(runs/theirs.Seconds(), "docker-runs/s")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "speed-up")
	b.ReportMetric(0, "ns/op")
}

// dockerRun spells the sandbox's hardening as flags.
func dockerRun(r rig) []string {
	h := r.engine.hostConfig(r.pools["python"].image)
	args := []string{
		"run", "--rm", "--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges",
		"--log-driver=none", "--cgroupns=private", "--user=" + nobody,
		fmt.Sprint("--memory=", h.Memory), fmt.Sprint("--memory-swap=", h.MemorySwap), fmt.Sprint("--shm-size=", h.ShmSize),
		fmt.Sprint("--cpus=", r.engine.options.Limits.CPUs), fmt.Sprint("--pids-limit=", *h.PidsLimit),
	}
	for path, mount := range h.Tmpfs {
		args = append(args, "--tmpfs="+path+":"+mount)
	}
	for _, u := range h.Ulimits {
		args = append(args, "--ulimit="+u.String())
	}
	return append(args, r.on.Image, "python3", "-c", sum)
}

// bareInterpreter times the image's own Python from inside a container, since
// the host's may be another build.
func bareInterpreter(b *testing.B, r rig) time.Duration {
	got := contract.Run(b, r, contract.Python(`
import os, sys, time
for _ in range(2):
    time.sleep(0.05)
    began = time.perf_counter_ns()
    os.waitpid(os.posix_spawn(sys.executable, [sys.executable, '-c', '`+sum+`'], os.environ), 0)
    took = time.perf_counter_ns() - began
print(took)`))
	var took time.Duration
	_, err := fmt.Sscanf(got.Stdout, "5050\n5050\n%d", &took)
	require.NoError(b, err, got)
	return took
}
