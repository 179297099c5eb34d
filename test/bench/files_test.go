package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/internal/testkit/s3test"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/store"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
	"github.com/toolloop/toolloop/workspace"
)

type fillArguments struct {
	Files int `json:"files"`
}

// fill adds files that share one content, which is quick to store.
func fill(ctx context.Context, a fillArguments) (string, error) {
	files := workspace.From(ctx)
	first, err := files.Write(ctx, "first", strings.NewReader("filler"), 0)
	for n := 1; n < a.Files && err == nil; n++ {
		_, err = files.Link(ctx, fmt.Sprintf("pkg%d/file%d", n%100, n), first.Digest, 0)
	}
	return "filled", err
}

func dirStore(b *testing.B) *store.Store {
	files := store.Dir(b.TempDir())
	require.NoError(b, files.Init(b.Context()))
	return files
}

// makeCalls has a run make one call a step, and returns how long each step took.
func makeCalls(b *testing.B, c client.Client, files *store.Store, id string, input protocol.Input, calls ...llm.Call) []time.Duration {
	asked := make(chan time.Time, len(calls)+1)
	model := llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		step := len(req.Messages) / 2
		for _, result := range req.Messages[len(req.Messages)-1].Results {
			if result.Failed {
				b.Errorf("step %d failed: %s", step, result.Content)
			}
		}
		if asked <- time.Now(); step == len(calls) {
			return llmtest.Say("done")(ctx, req)
		}
		return llmtest.Say("", calls[step])(ctx, req)
	})
	tools := append(builtin.Files("", "", builtin.FilesOptions{Workspace: true}, tool.Policy{}),
		tool.New("fill", "", fill, tool.Policy{Workspace: tool.WritesWorkspace, Timeout: time.Hour}))
	w, err := worker.New(c, id, worker.Options{Model: model, Tools: tools, Store: files, MaxSteps: len(calls) + 1, ContextTokens: 1_000_000})
	require.NoError(b, err)
	require.NoError(b, w.Start())
	defer w.Stop()

	runs := toolloop.NewClient(c, toolloop.Options{TaskQueue: id})
	input.Task, input.MaxSteps = "Work on the files.", len(calls)+1
	_, err = runs.Start(b.Context(), id, input)
	require.NoError(b, err)
	_, err = runs.Result(b.Context(), id)
	require.NoError(b, err)
	require.Len(b, asked, len(calls)+1)
	steps := make([]time.Duration, len(calls))
	for i, last := 0, <-asked; i < len(steps); i++ {
		next := <-asked
		steps[i], last = next.Sub(last), next
	}
	return steps
}

// BenchmarkWriteStep takes turns between writing a file and reading it, in one run.
func BenchmarkWriteStep(b *testing.B) {
	const pairs = 60
	c := temporaltest.Start(b).Client(b, client.Options{})
	for _, kind := range []string{"dir", "s3"} {
		for _, count := range []int{10, workspace.DefaultMaxFiles} {
			b.Run(runID(kind, count), func(b *testing.B) {
				files := dirStore(b)
				if kind == "s3" {
					files = s3test.Start(b).Store(b)
				}
				calls := []llm.Call{llmtest.Call("fill", fillArguments{count - 1})}
				for n := range pairs {
					calls = append(calls,
						llmtest.Call("write_file", map[string]string{"path": "pkg7/note", "content": prose(n, 2<<10)}),
						llmtest.Call("read_file", map[string]string{"path": "pkg7/note"}))
				}
				var writes, reads []time.Duration
				for pair := range slices.Chunk(makeCalls(b, c, files, runID(kind, count), protocol.Input{}, calls...)[1:], 2) {
					writes, reads = append(writes, pair[0]), append(reads, pair[1])
				}
				write, read := percentile(writes, 50), percentile(reads, 50)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(ms(write), "write-median-ms")
				b.ReportMetric(ms(read), "read-median-ms")
				b.ReportMetric(float64(write)/float64(read), "write/read")
			})
		}
	}
}

// BenchmarkHistoryOfFiles attaches, edits, searches and reads a small file and a large one.
func BenchmarkHistoryOfFiles(b *testing.B) {
	c, files := temporaltest.Start(b).Client(b, client.Options{}), dirStore(b)
	history := func(kib int) float64 {
		digest, _, err := files.Put(b.Context(), strings.NewReader(strings.Repeat(prose(1, 1<<10), kib)+"\nSTATUS: DRAFT\n"))
		require.NoError(b, err)
		id := fmt.Sprintf("history-%06d", kib)
		makeCalls(b, c, files, id, protocol.Input{Attachments: []protocol.Attachment{{Name: "log", Digest: digest}}},
			llmtest.Call("edit_file", `{"path":"log","old":"DRAFT","new":"FINAL"}`),
			llmtest.Call("search_files", `{"pattern":"FINAL"}`),
			llmtest.Call("read_file", `{"path":"log","offset":-1}`))
		size, _ := historyBytes(b, c, id)
		return float64(size)
	}
	small, large := history(1), history(100<<10)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small, "1KiB-history-bytes")
	b.ReportMetric(large, "100MiB-history-bytes")
	b.ReportMetric(large/small, "large/small")
}
