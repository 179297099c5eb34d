package main

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/s3test"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestDedicatedWorkersShareAWorkspaceInS3(t *testing.T) {
	bucket := s3test.Start(t)
	s := newSite(t, siteOptions{})
	s.env = append(s.env, bucket.Env()...)
	page, policy := s.serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "fetched\n") })
	s.write("root/note.txt", "draft\n")
	s.configure(`
store: %s
tools:
  files: {root: root}
  workspace: {max_files: 3}
  http_fetch: {task_queue: %s-far, %s}
  code_exec: {task_queue: %[2]s-far, sandbox: subprocess, unsafe: true, approval: never}
`, bucket.URL, s.queue, policy)
	s.worker()
	s.worker("--only", "http_fetch,code_exec")

	id := s.start(
		llmtest.Call("http_fetch", map[string]string{"url": page, "save_as": "page.txt"}),
		llmtest.Call("edit_file", `{"path":"note.txt","old":"draft","new":"final"}`),
		llmtest.Call("code_exec", `{"language":"sh","code":"cat page.txt note.txt > both.txt"}`),
		llmtest.Call("write_file", `{"path":"fourth.txt","content":"x"}`),
	)
	results := s.results(id)
	assert.Contains(t, results[3], "3 files")
	both, err := toolloop.NewClient(s.temporal, toolloop.Options{Store: bucket.Open(t, bucket.URL)}).Open(s.ctx, id, "both.txt")
	require.NoError(t, err, results)
	defer both.Close()
	content, err := io.ReadAll(both)
	require.NoError(t, err)
	assert.Equal(t, "fetched\nfinal\n", string(content))
}

func TestAStoreWithinTheRootCannotBeRead(t *testing.T) {
	s := newSite(t, siteOptions{})
	s.configure("store: 'state [1]/store'\ntools: {files: {root: .}, workspace: }")
	s.worker()
	require.FileExists(t, filepath.Join(s.dir, "state [1]/store/toolloop-store"))

	results := s.results(s.start(
		llmtest.Call("write_file", map[string]string{"path": "mine.txt", "content": "bergamot"}),
		readFile("state [1]/store/toolloop-store"),
	))
	assert.Contains(t, results[1], "deny list")
	assert.NotContains(t, s.results(s.start(llmtest.Call("search_files", `{"pattern":"berga.ot"}`)))[0], "bergamot")
}
