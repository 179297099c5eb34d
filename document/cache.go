package document

import (
	"container/list"
	"context"
	"crypto/sha256"
	"sync"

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

type entry struct {
	key   digest
	ready chan struct{} // closed once result is set
	result
	place *list.Element // nil until then
}

func (e *entry) size() int { return len(e.markdown) + entryOverhead }

// cache holds the conversions that are under way, and the most recently used
// of those that are done.
type cache struct {
	mu      sync.Mutex
	free    int
	limit   int
	entries map[digest]*entry
	recent  list.List // of *entry, newest first
}

func newCache(limit int) *cache {
	return &cache{free: limit, limit: limit, entries: map[digest]*entry{}}
}

// await returns the result for key, waiting for it if it is under way. It
// reports false when the caller has to convert the document itself.
func (c *cache) await(ctx context.Context, key digest) (result, bool) {
	c.mu.Lock()
	e := c.entries[key]
	if e != nil && e.place != nil {
		c.recent.MoveToFront(e.place)
	}
	c.mu.Unlock()
	if e == nil {
		return result{}, false
	}
	defer tool.StopClock(ctx)()
	select {
	case <-e.ready:
		return e.result, e.keep
	case <-ctx.Done():
		return result{err: ctx.Err()}, true
	}
}

// fill calls convert, unless another caller has got there first.
func (c *cache) fill(ctx context.Context, key digest, convert func() result) result {
	for {
		if e := c.claim(key); e != nil {
			defer c.finish(e)
			e.result = convert()
			return e.result
		}
		if found, ok := c.await(ctx, key); ok {
			return found
		}
	}
}

// claim adds an entry for key, or returns nil if there is one.
func (c *cache) claim(key digest) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] != nil {
		return nil
	}
	c.entries[key] = &entry{key: key, ready: make(chan struct{})}
	return c.entries[key]
}

func (c *cache) finish(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(e.ready)
	if !e.keep || e.size() > c.limit {
		delete(c.entries, e.key)
		return
	}
	e.place = c.recent.PushFront(e)
	for c.free -= e.size(); c.free < 0; {
		oldest := c.recent.Remove(c.recent.Back()).(*entry)
		delete(c.entries, oldest.key)
		c.free += oldest.size()
	}
}
