package docker

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

func TestAWarmContainerServesOneRun(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Warm = 0 })
	for range 3 {
		r.awaitIdle(t, 2)
		assert.Equal(t, sandbox.Result{}, r.sh(t, "ls ~; touch ~/trace"))
	}
	r.awaitIdle(t, 2)
	assert.Equal(t, Stats{Idle: 2, WarmHits: 3}, r.Stats())
	assert.Len(t, r.containers(t), 2)
}

func TestAnIdleContainerThatDiedIsReplaced(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Warm = 1 })
	dead := r.containers(t)[0]
	r.on.Docker(t, "kill", dead)
	await(t, "it is replaced", func() bool { return !slices.Contains(r.containers(t), dead) && r.Stats().Idle == 1 })
	assert.Equal(t, "ok\n", r.sh(t, "echo ok").Stdout)
}

func TestARunThatTakesADeadContainerStartsAnother(t *testing.T) {
	r := sharedRig(t, nil)
	pool := r.pools["sh"]
	c, err := r.engine.start(t.Context(), pool.image)
	require.NoError(t, err)
	r.on.Docker(t, "kill", c.name)
	pool.put(c)
	assert.Equal(t, "ok\n", r.sh(t, "echo ok").Stdout)
	assert.Equal(t, Stats{ColdStarts: 1}, r.Stats())
}

func TestAnOldIdleContainerIsReplaced(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.Warm = 1 }, func(e *engine) { e.idleTime = time.Second })
	seen := map[string]bool{}
	await(t, "there has been a second one", func() bool {
		for _, id := range r.containers(t) {
			seen[id] = true
		}
		return len(seen) > 1
	})
}

func TestRunsWaitTheirTurn(t *testing.T) {
	r := sharedRig(t, func(o *Options) { o.MaxRunning = 1 })
	firstCtx, endFirst := context.WithCancel(t.Context())
	first := r.inBackground(firstCtx, "sleep 777")
	sleeping(t, r.on, r.engine.owner)

	impatient, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	second := r.inBackground(t.Context(), "true")
	require.ErrorIs(t, <-r.inBackground(impatient, "true"), context.DeadlineExceeded)
	assert.Equal(t, Stats{Running: 1, ColdStarts: 1}, r.Stats())

	endFirst()
	require.ErrorIs(t, <-first, context.Canceled)
	assert.NoError(t, <-second)
}

func TestSurvivesARestartOfTheEngine(t *testing.T) {
	private := dockertest.StartPrivate(t)
	o := options(private.Engine)
	o.Warm = 1
	r := newRig(t, private.Engine, o)
	interrupted := r.inBackground(t.Context(), "sleep 777")
	sleeping(t, r.on, r.engine.owner)

	private.Stop(t)
	assert.ErrorContains(t, requireOutage(t, <-interrupted).Cause(), "gave no result")
	_, err := r.Run(t.Context(), contract.Sh("true"))
	assert.ErrorContains(t, requireOutage(t, err).Cause(), private.Host)
	assert.ErrorContains(t, err, "Docker engine is running")
	assert.NotContains(t, err.Error(), private.Host)

	private.Start(t)
	assert.Equal(t, "back\n", r.sh(t, "echo back").Stdout)
	r.awaitIdle(t, 1)
}

func TestProgramsPastTheLimitSayThatTheyQueue(t *testing.T) {
	const programs, places = 32, 8
	r := sharedRig(t, func(o *Options) { o.MaxRunning = places })
	var waiting atomic.Int64
	p := contract.Sh("sleep 777")
	p.OnQueue = func() func() {
		waiting.Add(1)
		return func() { waiting.Add(-1) }
	}
	ctx, cancel := context.WithCancel(t.Context())
	var all sync.WaitGroup
	for range programs {
		all.Go(func() { _, _ = r.Run(ctx, p) })
	}
	await(t, "all run or queue", func() bool { return r.Stats().Running == places && waiting.Load() == programs-places })
	cancel()
	all.Wait()
	assert.Zero(t, waiting.Load())
}
