package docker

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/runner"
)

const (
	// DefaultImage runs Python unless [Options.Images] names another.
	DefaultImage = "python:3.13-slim"
	// NoWarm is the [Options.Warm] that makes every run a cold start.
	NoWarm = -1
)

// Options configure a [Sandbox]. The zero value is ready to use.
type Options struct {
	// Host is a unix://, npipe:// or plain tcp:// address. When it is empty the
	// engine is found as the docker command finds it: DOCKER_HOST with its TLS
	// variables, then the current context, then the default socket.
	Host string
	// Images maps a language to its image; bash and sh default to Python's.
	// An image needs sh, env, head, mkdir, chmod, sleep and tar, as in BusyBox.
	// Of its ENV only PATH is kept, and its volumes are empty and read-only.
	Images map[string]string
	// Runtime is one that the engine has registered, such as gVisor's runsc.
	Runtime string
	// Warm is how many started containers wait for each image. Zero means the
	// default, 2; for none, use [NoWarm].
	Warm int
	// MaxRunning bounds the runs in progress. The default is 8.
	MaxRunning int
	// NoPull makes a missing image an error.
	NoPull bool
	Limits sandbox.Limits
	// Log gets pull progress and warnings. Nil discards them.
	Log *slog.Logger
}

const (
	// startTime bounds the start of a container on a busy engine.
	startTime = time.Minute
	// removeTime bounds a kill or a removal.
	removeTime = 30 * time.Second
	// idleTime is the age at which a container that nobody took is replaced, so
	// that a much older one is known to have no owner.
	idleTime = 10 * time.Minute
)

// lifetime is longer than any container of a live Sandbox runs.
func lifetime(l sandbox.Limits) time.Duration {
	return idleTime + runner.LongestRun(l) + removeTime
}

func (o Options) resolve() (Options, error) {
	for language, image := range o.Images {
		if !slices.Contains(sandbox.Languages(), language) {
			return o, fmt.Errorf("there is an image for the unknown language %q; use %s", language, strings.Join(sandbox.Languages(), ", "))
		}
		if image == "" {
			return o, fmt.Errorf("the image for %s has no name", language)
		}
	}
	if o.Warm < NoWarm || o.Warm > 256 {
		return o, fmt.Errorf("the number of warm containers is %d; it must be from 0 to 256", o.Warm)
	}
	if o.MaxRunning < 0 {
		return o, fmt.Errorf("the number of containers running at once is %d; it must be positive", o.MaxRunning)
	}
	o.Warm = max(0, cmp.Or(o.Warm, 2))
	o.MaxRunning = cmp.Or(o.MaxRunning, 8)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	var err error
	o.Limits, err = o.Limits.Resolve()
	return o, err
}
