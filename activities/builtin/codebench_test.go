package builtin_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/workspace"
)

// BenchmarkCodeWithFiles runs a line of Python in a warm container, with no files
// and with 100, in turn, and reports medians with and without the review that
// comes before an approval. Run it with -benchtime 30x.
func BenchmarkCodeWithFiles(b *testing.B) {
	box := dockerSandbox(b)
	empty, own := newCodeRun(b, box, workspace.Limits{}, nil), newCodeRun(b, box, workspace.Limits{}, nil)
	named := newCodeRun(b, box, workspace.Limits{}, repository(100))
	for name, content := range repository(100) {
		own.putInWorkspace(name, content)
	}
	times := map[string][]time.Duration{}
	measure := func(name string, r *codeRun, inputs ...string) {
		require.Eventually(b, func() bool { return box.Stats().Idle == 1 }, time.Minute, 10*time.Millisecond)
		call, began := codeArguments{Language: "python", Code: "print(sum(range(101)))", Inputs: inputs}, time.Now()
		reviewed, err := r.review(call)
		require.NoError(b, err)
		approved := time.Now()
		got := r.run(call, reviewed)
		times[name] = append(times[name], time.Since(approved))
		times[name+"+review"] = append(times[name+"+review"], time.Since(began))
		require.Equal(b, "5050\n", got.Stdout)
	}
	for b.Loop() {
		measure("none", empty)
		measure("own", own)
		measure("inputs", named, "repo")
	}
	ms := map[string]float64{}
	for name, all := range times {
		slices.Sort(all)
		ms[name] = all[len(all)/2].Seconds() * 1000
		b.ReportMetric(ms[name], name+"-ms")
	}
	b.ReportMetric(ms["own"]/ms["none"], "own/none")
	b.ReportMetric(ms["inputs"]/ms["none"], "inputs/none")
	b.ReportMetric(ms["inputs+review"]/ms["none+review"], "inputs+review/none")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkCodeChangingOneFile reports what each call adds to the store, when it
// changes one file in a repository of 2,000. Run it with -benchtime 5x.
func BenchmarkCodeChangingOneFile(b *testing.B) {
	r := newCodeRun(b, dockerSandbox(b), workspace.Limits{}, repository(2000))
	call := shellCall("echo more >>repo/0/7.py", "repo")
	began := time.Now()
	r.approve(call)
	first := time.Since(began)
	var objects, bytes, reviews float64
	for b.Loop() {
		began := time.Now()
		reviewed, err := r.review(call)
		require.NoError(b, err)
		reviews += time.Since(began).Seconds()
		objectsBefore, bytesBefore := r.stored()
		require.Len(b, r.run(call, reviewed).Changes.Modified, 1)
		objectsAfter, bytesAfter := r.stored()
		objects, bytes = objects+float64(objectsAfter-objectsBefore), bytes+float64(bytesAfter-bytesBefore)
	}
	b.ReportMetric(first.Seconds(), "first-call-s")
	b.ReportMetric(reviews/float64(b.N), "review-s")
	b.ReportMetric(objects/float64(b.N), "objects/op")
	b.ReportMetric(bytes/float64(b.N), "stored-B/op")
}
