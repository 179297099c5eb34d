// Package docker is a sandbox that gives each program a container of its own.
//
// On top of what package sandbox promises:
//   - a container serves one run and is then removed, even if this process is killed;
//   - it has no network, no capabilities, no way to gain any, and no root user;
//   - nothing of the host is mounted, so the engine may be remote or rootless;
//   - every place it can write to is capped, as are memory, CPU and processes;
//   - the clock and the output cap are enforced from outside it;
//   - an engine that would drop one of these limits is refused.
//
// The protection ends at the kernel, which a container shares with its host
// unless [Options.Runtime] says otherwise. Code from untrusted tenants belongs
// on a host or VM of its own. The engine and the images are trusted.
package docker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/prepare"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

// Sandbox implements [sandbox.TreeSandbox]. It outlives restarts of the engine.
type Sandbox struct {
	engine *engine
	pools  map[string]*pool // by language; languages with one image share one
	slots  chan struct{}    // holds a token from a run's start until its container is gone

	open  context.Context // ends with Close
	close context.CancelFunc
	mu    sync.Mutex // orders tasks.Add before Close's Wait
	tasks sync.WaitGroup

	running, warmHits, coldStarts atomic.Int64
}

// Stats is a snapshot for metrics.
type Stats struct {
	Idle       int   // containers that wait in the pool
	Running    int   // runs that hold or are starting a container
	WarmHits   int64 // runs so far that took a container from the pool
	ColdStarts int64 // runs so far that had to start one
}

var errClosed = errors.New("the docker sandbox is closed")

// New checks the engine, pulls missing images and tries a container of each.
// ctx bounds only that. Errors are for the operator, and name the fix.
func New(ctx context.Context, o Options) (*Sandbox, error) {
	e, images, err := connect(ctx, o)
	if err != nil {
		return nil, err
	}
	return open(ctx, e, images)
}

func open(ctx context.Context, e *engine, images []*image) (*Sandbox, error) {
	s := &Sandbox{engine: e, pools: map[string]*pool{}, slots: make(chan struct{}, e.options.MaxRunning)}
	s.open, s.close = context.WithCancel(context.WithoutCancel(ctx))
	for _, img := range images {
		first, err := e.try(ctx, img)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		if !img.pinned() {
			e.options.Log.Warn("the sandbox image is named by a tag, which can move; name it by digest", "image", img.ref)
		}
		p := &pool{engine: e, image: img, tasks: &s.tasks}
		p.fill(s.open, first)
		for _, language := range img.languages {
			s.pools[language] = p
		}
	}
	s.tasks.Go(func() { e.sweepUntil(s.open) })
	return s, nil
}

// Check reports what would stop [New], or make it pull an image. It starts one
// container of each image and removes it again.
func Check(ctx context.Context, o Options) error {
	o.NoPull = true
	e, images, err := connect(ctx, o)
	if err != nil {
		return err
	}
	defer e.client.Close()
	for _, img := range images {
		c, err := e.try(ctx, img)
		if err != nil {
			return err
		}
		e.remove(c)
	}
	return nil
}

// Check implements [sandbox.TreeSandbox].
func (s *Sandbox) Check(p sandbox.Program) error {
	if err := p.Validate(); err != nil {
		return err
	}
	if !s.pools[p.Language].image.has(p.Language) {
		return sandbox.Refusal("%s is not installed in the sandbox", p.Language)
	}
	return prepare.CheckScratch(p, s.engine.options.Limits)
}

// Run implements [sandbox.Sandbox]. Past [Options.MaxRunning] it waits its
// turn, which does not count against the program's clock.
func (s *Sandbox) Run(ctx context.Context, p sandbox.Program) (sandbox.Result, error) {
	if err := s.Check(p); err != nil {
		return sandbox.Result{}, err
	}
	runCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()

	result, err := s.run(runCtx, p)
	if err == nil {
		return result, nil
	}
	if ctx.Err() != nil {
		return sandbox.Result{}, ctx.Err()
	}
	if refusal, ok := errors.AsType[*sandbox.Error](err); ok {
		return sandbox.Result{}, refusal
	}
	if source, ok := errors.AsType[*transfer.SourceError](err); ok {
		return sandbox.Result{}, source.Err
	}
	if s.open.Err() != nil {
		return sandbox.Result{}, sandbox.Outage("the sandbox is shutting down", errClosed)
	}
	return sandbox.Result{}, sandbox.Outage("the sandbox failed: the operator should check that its Docker engine is running", err)
}

func (s *Sandbox) run(ctx context.Context, p sandbox.Program) (sandbox.Result, error) {
	if err := s.enter(ctx, p.OnQueue); err != nil {
		return sandbox.Result{}, err
	}
	c, err := s.load(ctx, s.pools[p.Language], p)
	defer s.leave(c)
	if err != nil {
		return sandbox.Result{}, err
	}
	return s.engine.supervise(ctx, c)
}

// load returns a container in which the program has just started.
func (s *Sandbox) load(ctx context.Context, from *pool, p sandbox.Program) (*container, error) {
	if c := from.take(); c != nil {
		err := c.Load(ctx, p)
		if err == nil {
			s.warmHits.Add(1)
			return c, nil
		}
		if _, fileFailed := errors.AsType[*transfer.SourceError](err); fileFailed || ctx.Err() != nil {
			return c, err
		}
		s.engine.options.Log.Debug("a warm container had died", "error", err)
		s.tasks.Go(func() { s.engine.remove(c) })
	}
	s.coldStarts.Add(1)
	c, err := from.startFor(ctx)
	if err != nil {
		return nil, err
	}
	return c, c.Load(ctx, p)
}

// enter takes a slot, waiting for one if it must.
func (s *Sandbox) enter(ctx context.Context, onQueue func() func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := prepare.TakeSlot(ctx, s.slots, onQueue); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		<-s.slots
		return errClosed
	}
	s.tasks.Add(1)
	s.running.Add(1)
	return nil
}

// leave removes the run's container, if it got one, off the caller's path.
func (s *Sandbox) leave(c *container) {
	s.running.Add(-1)
	go func() {
		defer s.tasks.Done()
		if c != nil {
			s.engine.remove(c)
		}
		<-s.slots
	}()
}

// Stats reports how the pool is doing.
func (s *Sandbox) Stats() Stats {
	stats := Stats{Running: int(s.running.Load()), WarmHits: s.warmHits.Load(), ColdStarts: s.coldStarts.Load()}
	for language, p := range s.pools {
		if language == p.image.languages[0] {
			stats.Idle += p.size()
		}
	}
	return stats
}

// Close stops the runs in progress, and returns when every container is gone.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()

	done := make(chan struct{})
	go func() { s.tasks.Wait(); close(done) }()
	select {
	case <-done:
		return s.engine.client.Close()
	case <-time.After(removeTime):
		return fmt.Errorf("the Docker engine at %s has not yet removed the sandbox's containers", s.engine.client.DaemonHost())
	}
}
