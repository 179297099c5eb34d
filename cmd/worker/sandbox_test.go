package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// sandboxWorker stops its worker cleanly when the test ends, which removes the warm containers.
func (s *site) sandboxWorker(engine dockertest.Engine, args ...string) *rig.Process {
	s.Helper()
	p := s.worker(append(args, "DOCKER_HOST="+engine.Host)...)
	s.Cleanup(func() { s.stop(p) })
	return p
}

func TestADedicatedSandboxHost(t *testing.T) {
	engine := dockertest.Shared(t)
	s := newSite(t, siteOptions{})
	s.configure("metrics: {listen: '127.0.0.1:0'}\ntools:\n  code_exec: {task_queue: %s-sandbox, images: {python: %q}, pull: false, warm: 1, timeout: 1m}", s.queue, engine.Image)
	s.worker()

	// Unlike a local server's, this key is required: without it only --only can start.
	file, err := os.ReadFile(filepath.Join(s.dir, "toolloop.yaml"))
	require.NoError(t, err)
	s.write("toolloop.yaml", strings.Replace(string(file), "api_key_env: MODEL_KEY", "headers_env: {Authorization: MODEL_KEY}", 1))
	assert.Contains(t, s.refusal("MODEL_KEY="), "MODEL_KEY is not set")
	host := s.sandboxWorker(engine, "--only", "code_exec", "MODEL_KEY=")

	id := s.start(python("print(sum(range(101)))"))
	s.approve(id)
	assert.Equal(t, "5050\n", gjson.Get(s.results(id)[0], "stdout").Str)

	metrics := s.awaitStatus(host, "/metrics", http.StatusOK)
	assert.Equal(t, 1, total(metrics, `toolloop_sandbox_warm_starts_total tool="code_exec"`))
	assert.Contains(t, metrics, `toolloop_sandbox_idle{tool="code_exec"}`)
	assert.Contains(t, metrics, `toolloop_sandbox_running{tool="code_exec"} 0`)
	assert.Contains(t, metrics, `worker_type="ActivityWorker"`)
	assert.NotContains(t, metrics, `worker_type="WorkflowWorker"`)
}

func TestACallThatNoHostTakesDidNotRun(t *testing.T) {
	s := newSite(t, siteOptions{})
	s.configure("tools: {code_exec: {approval: never, task_queue: %s-sandbox, queue_timeout: 1s}}", s.queue)
	s.worker()
	assert.Contains(t, s.results(s.start(python("print(1)")))[0], "did not run: no worker is serving it")
}

func TestFilesGoInAndOutPastTheHistory(t *testing.T) {
	engine := dockertest.Shared(t)
	s := newSite(t, siteOptions{})
	const row, rows = "pomegranate,1234567\n", 1_000_000
	s.write("data/sales.csv", strings.Repeat(row, rows))
	s.configure("tools:\n  files: {root: data}\n  code_exec: {approval: never, output_dir: out, images: {python: %q}, pull: false, warm: 1, timeout: 1m}", engine.Image)
	s.sandboxWorker(engine)

	id := s.start(
		python("total = sum(int(row.split(',')[1]) for row in open('sales.csv'))\nopen('out/total.txt', 'w').write(str(total))", "sales.csv"),
		python("print(open('"+lastOutput+"').read())", lastOutput),
	)
	want := fmt.Sprint(1234567 * rows)
	assert.Equal(t, want+"\n", gjson.Get(s.results(id)[1], "stdout").Str)
	history := s.history(id)
	assert.NotContains(t, history, "pomegranate")
	assert.Less(t, len(history), 100<<10)

	result, err := s.runs.Result(s.ctx, id)
	require.NoError(t, err)
	require.Len(t, result.Files, 1)
	made := result.Files[0]
	saved, err := os.ReadFile(filepath.Join(s.dir, "out", made.Path))
	require.NoError(t, err)
	assert.Equal(t, want, string(saved))
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(saved)), made.SHA256)

	for _, told := range s.results(s.start(python("pass", made.Path), python("pass", "../out/"+made.Path))) {
		assert.Contains(t, gjson.Get(told, "error").Str, "total.txt", "another run cannot name it: %s", told)
	}
}
