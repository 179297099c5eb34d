package docker

import (
	"context"
	"slices"
	"sync"
	"time"
)

// refillDelay lets a short program finish before the start of the next
// container competes with it for the processor.
const refillDelay = 100 * time.Millisecond

// pool holds containers of one image that are started and have run nothing.
type pool struct {
	engine *engine
	image  *image
	tasks  *sync.WaitGroup

	mu   sync.Mutex
	idle []*container
}

// fill keeps the pool full, beginning with first, until ctx ends.
func (p *pool) fill(ctx context.Context, first *container) {
	if p.engine.options.Warm == 0 {
		p.engine.remove(first)
		return
	}
	p.put(first)
	p.tasks.Go(func() {
		p.hold(ctx, first)
		p.keepOne(ctx)
	})
	for range p.engine.options.Warm - 1 {
		p.tasks.Go(func() { p.keepOne(ctx) })
	}
}

// keepOne keeps one place in the pool filled.
func (p *pool) keepOne(ctx context.Context) {
	var backoff time.Duration
	for pause(ctx, backoff) {
		c, err := p.engine.start(ctx, p.image)
		if err != nil {
			if backoff == 0 && ctx.Err() == nil {
				p.engine.options.Log.Warn("a warm sandbox container does not start; trying on", "image", p.image.ref, "error", err)
			}
			backoff = min(2*backoff+100*time.Millisecond, 5*time.Second)
			continue
		}
		backoff = 0
		p.put(c)
		p.hold(ctx, c)
	}
}

// hold returns when it is time to replace c.
func (p *pool) hold(ctx context.Context, c *container) {
	select {
	case <-c.taken:
	case <-c.Ended():
	case <-time.After(p.engine.idleTime - time.Since(c.created)):
	case <-ctx.Done():
	}
	if p.withdraw(c) {
		p.engine.remove(c)
		return
	}
	select {
	case <-c.Ended():
	case <-time.After(refillDelay):
	}
}

func (p *pool) put(c *container) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

// withdraw reports whether c was still in the pool.
func (p *pool) withdraw(c *container) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := len(p.idle)
	p.idle = slices.DeleteFunc(p.idle, func(other *container) bool { return other == c })
	return len(p.idle) < before
}

// take returns the oldest container that is fit for a run, or nil.
func (p *pool) take() *container {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range p.idle {
		if time.Since(c.created) < p.engine.idleTime {
			p.idle = slices.Delete(p.idle, i, i+1)
			close(c.taken)
			return c
		}
	}
	return nil
}

func (p *pool) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle)
}

// startFor starts a container for a caller who may stop waiting.
func (p *pool) startFor(ctx context.Context) (*container, error) {
	started, failed := make(chan *container), make(chan error, 1)
	p.tasks.Go(func() {
		c, err := p.engine.start(ctx, p.image)
		if err != nil {
			failed <- err
			return
		}
		select {
		case started <- c:
		case <-ctx.Done():
			p.engine.remove(c)
		}
	})
	select {
	case c := <-started:
		return c, nil
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
