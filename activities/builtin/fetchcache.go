package builtin

import (
	"context"
	"time"

	"github.com/toolloop/toolloop/internal/lru"
	"github.com/toolloop/toolloop/tool"
)

const (
	maxCachedPageBytes = 48 << 20
	// pageLifetime is how long a page stays in the cache after its last use.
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

// pageCache keeps the pages that were used last, so that reading on is quick and
// its offsets refer to the same text.
type pageCache struct {
	pages *lru.Cache[pageKey, *fetchedPage]
}

func newPageCache(maxBytes int) pageCache {
	return pageCache{lru.New[pageKey, *fetchedPage](maxBytes, pageLifetime)}
}

// get returns nil if the page is not there.
func (c pageCache) get(key pageKey) *fetchedPage {
	page, _ := c.pages.Get(key)
	return page
}

func (c pageCache) put(key pageKey, page *fetchedPage) {
	if key.workflowID == "" || page.text == "" {
		c.pages.Remove(key)
		return
	}
	c.pages.Put(key, page, len(key.url)+len(page.url)+len(page.text)+len(page.refresh)+pageOverhead)
}
