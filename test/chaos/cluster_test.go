package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
)

const configuration = `
model: {provider: %s, name: scripted, base_url: %q, attempts: %d}
metrics: {listen: "127.0.0.1:0"}
tools:
  files: {root: %q}
  http_fetch: {allowed_hosts: [127.0.0.1], allowed_cidrs: [127.0.0.1/32], ports: [%s], approval: never}
  code_exec: {images: {python: %q}, pull: false, warm: 1, timeout: 1m}
  append: {type: code_exec, sandbox: subprocess, unsafe: true, timeout: 1m}
`

// cluster is all that can be killed. Its methods are for the test's own goroutine.
type cluster struct {
	t       *testing.T
	world   *world
	figures *tally
	server  *temporaltest.Server
	engine  dockertest.Private
	// The first worker is spared after the early blackouts, so that a leak in it adds up.
	workers [3]worker
	config  string
	// scratch is the workers' TMPDIR, in which their programs run.
	scratch string
}

type worker struct {
	*rig.Process
	goroutinesAtStart int
}

func startCluster(t *testing.T, w *weather) *cluster {
	c := &cluster{t: t, world: w.world, figures: w.figures, engine: dockertest.StartPrivate(t), scratch: t.TempDir()}
	c.server = temporaltest.Start(t, "limit.historyCount.suggestContinueAsNew=40")
	formats := []modelmock.Format{modelmock.Chat, modelmock.Anthropic, modelmock.Responses}
	format := formats[w.seed%uint64(len(formats))]
	model := modelmock.New(t, format, w, modelmock.WithFaults(w.fault))
	site, err := url.Parse(c.world.site)
	require.NoError(t, err)
	c.config = rig.WriteFile(t, t.TempDir(), "toolloop.yaml",
		fmt.Sprintf(configuration, format, model.URL, modelAttempts, c.world.root, site.Port(), c.engine.Image))
	for i := range c.workers {
		c.startWorker(i)
	}
	return c
}

func (c *cluster) startWorker(i int) {
	env := []string{"TEMPORAL_ADDRESS=" + c.server.Address, "DOCKER_HOST=" + c.engine.Host, "TMPDIR=" + c.scratch}
	process := rig.Worker(c.t, env, "--config", c.config)
	c.workers[i] = worker{process, metric(c.t, process, "go_goroutines")}
}

// strike makes the nth kill of so many, and starts again what it has killed.
func (c *cluster) strike(random *rand.Rand, n, kills int) {
	victim := 1 + random.IntN(len(c.workers)-1)
	switch {
	case n%5 == 0 && n <= kills/3:
		c.figures.add("kill -9: all workers at once")
		c.killWorkers(0, 1, 2)
	case n%5 == 1:
		c.figures.add("kill -9: the server")
		c.server.Restart(c.t)
	default:
		if n%5 != 3 {
			victim = c.catchAppending(victim)
		}
		c.figures.add("kill -9: one worker")
		c.killWorkers(victim)
	}
	if n%10 == 3 {
		c.figures.add("restarts of the Docker engine")
		c.engine.Stop(c.t)
		c.engine.Start(c.t)
	}
}

func (c *cluster) killWorkers(victims ...int) {
	for _, i := range victims {
		c.workers[i].Kill()
	}
	for _, i := range victims {
		c.startWorker(i)
	}
}

// catchAppending returns a worker whose program has just had its side effect and
// has not yet said so, or the fallback if there is none for a while.
func (c *cluster) catchAppending(fallback int) int {
	for start, tick := time.Now(), time.Tick(50*time.Millisecond); time.Since(start) < 4*time.Second; <-tick {
		entries, err := os.ReadDir(c.world.root)
		require.NoError(c.t, err)
		for _, entry := range entries {
			if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) > time.Second/2 {
				continue
			}
			content, err := os.ReadFile(filepath.Join(c.world.root, entry.Name()))
			require.NoError(c.t, err)
			wrote := func(w worker) bool { return strings.HasSuffix(string(content), fmt.Sprintf("worker=%d\n", w.PID())) }
			if i := slices.IndexFunc(c.workers[:], wrote); i > 0 {
				return i
			}
		}
	}
	return fallback
}
