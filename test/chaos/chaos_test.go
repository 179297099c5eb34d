// Package chaos sees runs through on the real programs while workers and the
// server are killed, the model fails and the Docker engine restarts. Only the
// model's service is a mock.
//
//	go test ./test/chaos -v -timeout 30m -runs 200 -kills 50 -seed 7
//
// The seed fixes the runs, the decisions and the faults, but not their timing.
package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/protocol"
)

var (
	seed  = flag.Uint64("seed", 1, "fixes the runs, the decisions, the faults and the model's wire format")
	runs  = flag.Int("runs", 15, "how many runs to see through")
	kills = flag.Int("kills", 5, "how often to kill workers or the server")
)

const (
	// atOnce keeps a small machine busy without starving its heartbeats.
	atOnce = 24

	figureHandOvers = "continued as new"
)

func TestRunsSurviveChaos(t *testing.T) {
	require.True(t, *kills > 0 && *runs >= *kills, "give at least one kill, and a run for each")
	figures := &tally{}
	weather := newWeather(t, figures)
	cluster := startCluster(t, weather)
	temporal := cluster.server.Client(t, client.Options{})

	var operators []*operator
	var attending sync.WaitGroup
	t.Cleanup(attending.Wait)
	slots, random, began := make(chan struct{}, atOnce), rand.New(rand.NewPCG(*seed, 0)), time.Now()
	// Each kill follows a batch of new runs, so none falls on an idle cluster.
	for kill := range *kills {
		for len(operators) < *runs*(kill+1) / *kills {
			o := &operator{
				world: weather.world, temporal: temporal, runs: toolloop.NewClient(temporal, toolloop.Options{}), figures: figures,
				plan: newPlan(*seed, len(operators)), accepted: map[string]protocol.Decision{},
			}
			operators = append(operators, o)
			slots <- struct{}{}
			attending.Go(func() {
				assert.NoError(t, o.attend(t.Context()), o.plan.id)
				<-slots
			})
		}
		time.Sleep(time.Duration(200+random.IntN(1800)) * time.Millisecond) // The moment is part of the fault.
		cluster.strike(random, kill, *kills)
	}
	attending.Wait()
	t.Logf("seed %d: %d runs took %s", *seed, *runs, time.Since(began).Round(time.Second))

	for _, o := range operators {
		check(t, o)
	}
	counts := figures.all()
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%5d %s", counts[name], name)
	}
	assert.GreaterOrEqual(t, counts[figureHandOvers], *runs, "the runs should often continue as new")
	cluster.checkLeftovers()
}

func newWeather(t *testing.T, figures *tally) *weather {
	w := &world{plans: map[string]plan{}, jobs: map[string]job{}, root: t.TempDir()}
	for i := range *runs {
		p := newPlan(*seed, i)
		w.plans[p.id] = p
		for _, j := range p.jobs() {
			if w.jobs[j.token] = j; j.tool == toolRead {
				rig.WriteFile(t, w.root, j.token, fmt.Sprintf("value=%d\n", j.value))
			}
		}
	}
	weather := &weather{seed: *seed, world: w, figures: figures}
	site := httptest.NewServer(weather)
	t.Cleanup(site.Close)
	w.site = site.URL
	return weather
}

// check judges a run by its history and by its side effects.
func check(t *testing.T, o *operator) {
	events, err := chain(t.Context(), o.temporal, o.plan.id)
	require.NoError(t, err, o.plan.id)
	for _, problem := range judge(events, o.plan.answer(), o.accepted, o.figures) {
		t.Errorf("%s: %s", o.plan.id, problem)
	}
	for _, j := range o.plan.jobs() {
		if j.tool != toolAppend {
			continue
		}
		content, err := os.ReadFile(o.world.file(j))
		if !os.IsNotExist(err) {
			require.NoError(t, err)
		}
		if problem := judgeEffect(j, string(content)); problem != "" {
			t.Errorf("%s: %s", j.token, problem)
		}
	}
}
