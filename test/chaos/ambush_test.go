package chaos

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// act is something that a worker does for a run. Every fault waits for one, so none falls on an idle cluster.
type act string

const (
	getsTask   act = "as Temporal hands it a task"
	callsModel act = "as the model answers it"
	usesStore  act = "as the store answers it"
	hasEffect  act = "between a side effect and its report"
)

var acts = []act{getsTask, callsModel, usesStore, hasEffect}

// smallestTask is more bytes than a poll that comes back empty, or any acknowledgement.
const smallestTask = 512

// sighting is a worker in the middle of an act.
type sighting struct {
	*worker
	act act
	// release lets the act go on.
	release func()
}

// lookout returns a link's hook, which holds a reply for an ambush if there is one.
func (c *cluster) lookout(w *worker, a act, minSize int) func(size int) {
	return func(size int) {
		if size < minSize {
			return
		}
		released := make(chan struct{})
		select {
		case c.sightings <- sighting{w, a, func() { close(released) }}:
			<-released
		default:
		}
	}
}

// ambush catches one of the workers in the wanted act. Once its patience is spent, any act will do.
func (c *cluster) ambush(among []*worker, wanted act, patience time.Duration) sighting {
	require.NoError(c.t, os.RemoveAll(c.world.latestEffect()))
	for began, tick := time.Now(), time.Tick(50*time.Millisecond); ; {
		var seen sighting
		select {
		case seen = <-c.sightings:
		case <-tick:
			require.Less(c.t, time.Since(began), patience+rig.Patience, "the workers have nothing to do")
			c.supervise()
			seen = sighting{c.lingering(), hasEffect, func() {}}
		}
		if slices.Contains(among, seen.worker) && seen.ready() && (seen.act == wanted || time.Since(began) > patience) {
			return seen
		}
		seen.release()
	}
}

// lingering returns the worker whose program has just had its side effect, or nil.
func (c *cluster) lingering() *worker {
	content, _ := os.ReadFile(c.world.latestEffect()) // Mostly there is none.
	pid, err := strconv.Atoi(strings.TrimSpace(string(content)))
	if err != nil {
		return nil
	}
	require.NoError(c.t, os.Remove(c.world.latestEffect()))
	if i := slices.IndexFunc(c.workers[:], func(w *worker) bool { return w.PID() == pid }); i >= 0 {
		return c.workers[i]
	}
	return nil
}
