package chaos

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
)

const (
	// sweepPatience covers a container that its worker made and died before
	// starting: the sweep comes each minute, and takes it at 90 s of age.
	sweepPatience = 3 * time.Minute
	// A run that another worker finished stays in this one's bounded cache, with its coroutines:
	// the loop, two for signals, one each for its parent and its children, and its calls.
	goroutinesPerCachedRun = 6
	// spareGoroutines is for idle connections, and for pollers that had not yet begun.
	spareGoroutines = 30
)

var metricsAddress = regexp.MustCompile(`/readyz","address":"([^"]+)"`)

// metric returns a gauge of a worker's, or 0 if it has never been set.
func metric(t require.TestingT, worker *rig.Process, name string) int {
	address := metricsAddress.FindStringSubmatch(worker.Stderr.String())
	require.NotNil(t, address, "the worker has not logged where it serves metrics")
	response, err := http.Get("http://" + address[1] + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	line := regexp.MustCompile(`(?m)^` + name + `(?:\{.*\})? (\d+)$`).FindSubmatch(body)
	if line == nil {
		return 0
	}
	value, err := strconv.Atoi(string(line[1]))
	require.NoError(t, err)
	return value
}

// checkLeftovers is for when all runs have ended. It stops the workers.
func (c *cluster) checkLeftovers() {
	t := c.t
	for i, w := range c.workers {
		var goroutines, cached int
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			goroutines, cached = metric(t, w.Process, "go_goroutines"), metric(t, w.Process, "temporal_sticky_cache_size")
			assert.Positive(t, goroutines)
			assert.LessOrEqual(t, goroutines, w.goroutinesAtStart+cached*goroutinesPerCachedRun+spareGoroutines, "goroutines of worker %d", i)
		}, rig.Patience, time.Second)
		t.Logf("worker %d: %d goroutines at its start, %d now, with %d runs cached", i, w.goroutinesAtStart, goroutines, cached)
	}
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Empty(t, c.programs(), "processes of the subprocess sandbox")
	}, rig.Patience, 100*time.Millisecond)
	// Until then a live worker has its warm container, if any, and nothing else.
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, slices.Repeat([]string{"running"}, warmWorkers), c.containerStates(t))
	}, sweepPatience, time.Second)

	for _, w := range c.workers {
		w.Signal(syscall.SIGTERM)
	}
	for _, w := range c.workers {
		assert.Zero(t, w.Wait(t), "a worker's exit code")
	}
	assert.Empty(t, c.containerStates(t), "containers")
}

// containerStates leaves out those that the engine has been told to remove. Docker 20.10
// now and then never finishes that for a container that did not get to start.
func (c *cluster) containerStates(t require.TestingT) []string {
	states, err := c.engine.Command("ps", "--all", "--format", "{{.State}}").Output()
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Fields(string(states)), func(state string) bool { return state == "removing" })
}

// programs lists the processes that run in, or stand guard over, a sandbox's folder.
func (c *cluster) programs() (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is well formed.
	for _, process := range processes {
		// A process that has just ended leaves these empty.
		dir, _ := os.Readlink(filepath.Join(process, "cwd"))
		command, _ := os.ReadFile(filepath.Join(process, "cmdline"))
		if strings.Contains(dir+string(command), c.scratch+"/") {
			found = append(found, process+" "+string(command))
		}
	}
	return found
}
