package document

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/toolloop/toolloop/internal/lru"
	"github.com/toolloop/toolloop/tool"
)

// entryOverhead is charged for every entry, so that refusals are bounded too.
const entryOverhead = 512

type digest [sha256.Size]byte

type result struct {
	markdown string
	err      error
	keep     bool // whether another attempt would end the same way
}

// conversion is one that is under way.
type conversion struct {
	ready chan struct{} // closed once result is set
	result
}

// cache holds the conversions that are under way, and the most recently used
// of those that are done.
type cache struct {
	mu      sync.Mutex // held while a key moves from running to done
	running map[digest]*conversion
	done    *lru.Cache[digest, result]
}

func newCache(maxBytes int) *cache {
	return &cache{running: map[digest]*conversion{}, done: lru.New[digest, result](maxBytes, 0)}
}

// await returns the result for key, waiting for it if it is under way. It
// reports false when the caller has to convert the document itself.
func (c *cache) await(ctx context.Context, key digest) (result, bool) {
	c.mu.Lock()
	found, ok := c.done.Get(key)
	running := c.running[key]
	c.mu.Unlock()
	if running == nil {
		return found, ok
	}
	defer tool.StopClock(ctx)()
	select {
	case <-running.ready:
		return running.result, running.keep
	case <-ctx.Done():
		return result{err: ctx.Err()}, true
	}
}

// fill calls convert, unless another caller has got there first.
func (c *cache) fill(ctx context.Context, key digest, convert func() result) result {
	for {
		if own := c.claim(key); own != nil {
			defer c.finish(key, own)
			own.result = convert()
			return own.result
		}
		if found, ok := c.await(ctx, key); ok {
			return found
		}
	}
}

// claim starts the conversion of key, or returns nil if it is under way or done.
func (c *cache) claim(key digest) *conversion {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, done := c.done.Get(key); done || c.running[key] != nil {
		return nil
	}
	c.running[key] = &conversion{ready: make(chan struct{})}
	return c.running[key]
}

func (c *cache) finish(key digest, own *conversion) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(own.ready)
	delete(c.running, key)
	if own.keep {
		c.done.Put(key, own.result, len(own.markdown)+entryOverhead)
	}
}
