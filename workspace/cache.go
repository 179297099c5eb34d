package workspace

import (
	"container/list"
	"sync"
)

// cacheBytes holds some twenty different trees of 10,000 files.
const cacheBytes = 32 << 20

// cache keeps the nodes that were used last. A node never changes, so none goes stale.
type cache struct {
	mu       sync.Mutex
	room     int       // in bytes of encoded nodes
	recent   list.List // of cached, the most recent first
	byDigest map[string]*list.Element
}

type cached struct {
	digest string
	node   node
	size   int
}

func newCache(room int) *cache {
	return &cache{room: room, byDigest: map[string]*list.Element{}}
}

func (c *cache) get(digest string) (node, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.byDigest[digest]
	if !ok {
		return node{}, false
	}
	c.recent.MoveToFront(e)
	return e.Value.(cached).node, true
}

func (c *cache) add(digest string, n node, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byDigest[digest] != nil {
		return
	}
	c.byDigest[digest] = c.recent.PushFront(cached{digest, n, size})
	for c.room -= size; c.room < 0; {
		oldest := c.recent.Remove(c.recent.Back()).(cached)
		delete(c.byDigest, oldest.digest)
		c.room += oldest.size
	}
}
