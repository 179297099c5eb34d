package docker

import (
	"context"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/dockertest"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

// TestMain doubles as a worker, for a test to kill or freeze.
func TestMain(m *testing.M) {
	if len(os.Args) != 6 || os.Args[1] != "worker" {
		os.Exit(m.Run())
	}
	o := options(dockertest.Engine{Host: os.Args[2], Image: os.Args[3]})
	o.Warm = 1
	o.Limits.Timeout, _ = time.ParseDuration(os.Args[4])
	s, err := New(context.Background(), o)
	if err == nil {
		_, _ = os.Stdout.WriteString(s.engine.owner + "\n")
		_, err = s.Run(context.Background(), contract.Sh(os.Args[5]))
	}
	log.Fatal("the worker was not stopped: ", err)
}

func options(e dockertest.Engine) Options {
	return Options{
		Host: e.Host, Images: map[string]string{"python": e.Image}, NoPull: true, Warm: NoWarm,
		Limits: sandbox.Limits{Timeout: contract.Patient},
	}
}

// rig is a Sandbox that must leave no container behind when its test ends.
type rig struct {
	*Sandbox
	on dockertest.Engine
}

func newRig(tb testing.TB, on dockertest.Engine, o Options, adjust ...func(*engine)) rig {
	tb.Helper()
	e, images, err := connect(tb.Context(), o)
	require.NoError(tb, err)
	for _, f := range adjust {
		f(e)
	}
	s, err := open(tb.Context(), e, images)
	require.NoError(tb, err)
	r := rig{s, on}
	tb.Cleanup(func() {
		assert.NoError(tb, s.Close())
		assert.Empty(tb, r.containers(tb), "containers left after Close")
	})
	return r
}

// sharedRig starts a rig on the shared engine, with options that change may alter.
func sharedRig(tb testing.TB, change func(*Options), adjust ...func(*engine)) rig {
	tb.Helper()
	on := dockertest.Shared(tb)
	o := options(on)
	if change != nil {
		change(&o)
	}
	return newRig(tb, on, o, adjust...)
}

func (r rig) containers(tb testing.TB) []string { return containersOf(tb, r.on, r.engine.owner) }

func containersOf(tb testing.TB, on dockertest.Engine, owner string) []string {
	return strings.Fields(on.Docker(tb, "ps", "-aq", "--filter", "label="+ownerLabel+"="+owner))
}

// sleeping waits for a container of that owner to run `sleep 777`.
func sleeping(tb testing.TB, on dockertest.Engine, owner string) (id string) {
	tb.Helper()
	await(tb, "the program runs", func() bool {
		for _, id = range containersOf(tb, on, owner) {
			// The runner's own command line does not hold these words.
			if top, _ := on.Command("top", id).Output(); strings.Contains(string(top), "sleep 777") {
				return true
			}
		}
		return false
	})
	return id
}

func (r rig) awaitIdle(tb testing.TB, n int) {
	tb.Helper()
	await(tb, "the pool is full", func() bool { return r.Stats().Idle == n && len(r.slots) == 0 })
}

func (r rig) sh(tb testing.TB, code string) sandbox.Result {
	tb.Helper()
	return contract.Run(tb, r, contract.Sh(code))
}

// inBackground starts a run and returns where its error will arrive.
func (r rig) inBackground(ctx context.Context, code string) <-chan error {
	failed := make(chan error, 1)
	go func() {
		_, err := r.Run(ctx, contract.Sh(code))
		failed <- err
	}()
	return failed
}

// await polls on the test's goroutine, so that the condition may use require.
func await(tb testing.TB, what string, condition func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(contract.Patient); !condition(); time.Sleep(25 * time.Millisecond) {
		require.True(tb, time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

func requireOutage(tb testing.TB, err error) *sandbox.Error {
	tb.Helper()
	var outage *sandbox.Error
	require.ErrorAs(tb, err, &outage)
	require.True(tb, outage.Temporary())
	return outage
}
