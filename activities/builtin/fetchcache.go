package builtin

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/toolloop/toolloop/tool"
)

const (
	maxCachedPageBytes = 48 << 20
	// pageLifetime is how long a page that nobody reads on in stays valid.
	pageLifetime = 15 * time.Minute
	// pageOverhead covers a page's headers, title and notes.
	pageOverhead = 8 << 10
)

// pageKey names the run, since a server may show a page once or to one caller only.
type pageKey struct {
	workflowID, runID string
	url               string
	full              bool
}

func newPageKey(ctx context.Context, a fetchArguments) pageKey {
	call := tool.CallFrom(ctx)
	return pageKey{call.WorkflowID, call.RunID, a.URL, a.Full}
}

type cachedPage struct {
	key  pageKey
	page *fetchedPage
	used time.Time
}

func (c *cachedPage) size() int {
	return len(c.key.url) + len(c.page.url) + len(c.page.text) + len(c.page.refresh) + pageOverhead
}

// pageCache keeps the pages that were used last, so that reading on is quick and
// its offsets refer to the same text.
type pageCache struct {
	mu          sync.Mutex
	size, limit int
	byKey       map[pageKey]*list.Element
	recent      list.List // of *cachedPage, newest first
}

func newPageCache(limit int) *pageCache {
	return &pageCache{limit: limit, byKey: map[pageKey]*list.Element{}}
}

// get returns nil if the page is not there.
func (c *pageCache) get(key pageKey) *fetchedPage {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict()
	element := c.byKey[key]
	if element == nil {
		return nil
	}
	c.recent.MoveToFront(element)
	cached := element.Value.(*cachedPage)
	cached.used = time.Now()
	return cached.page
}

func (c *pageCache) put(key pageKey, page *fetchedPage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.byKey[key]; old != nil {
		c.remove(old)
	}
	cached := &cachedPage{key: key, page: page, used: time.Now()}
	if key.workflowID == "" || page.text == "" || cached.size() > c.limit {
		return
	}
	c.byKey[key] = c.recent.PushFront(cached)
	c.size += cached.size()
	c.evict()
}

func (c *pageCache) evict() {
	for oldest := c.recent.Back(); oldest != nil; oldest = c.recent.Back() {
		if c.size <= c.limit && time.Since(oldest.Value.(*cachedPage).used) < pageLifetime {
			return
		}
		c.remove(oldest)
	}
}

func (c *pageCache) remove(element *list.Element) {
	cached := c.recent.Remove(element).(*cachedPage)
	delete(c.byKey, cached.key)
	c.size -= cached.size()
}
