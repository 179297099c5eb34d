package activities

import (
	"container/list"
	"context"
	"sync"

	"go.temporal.io/sdk/activity"
)

// maxCachedBytes holds some eighty conversations that fill 128,000 tokens. Past
// it, a step costs one more query.
const maxCachedBytes = 32 << 20

// runKey names a chain of runs.
type runKey struct{ namespace, workflowID string }

func runKeyOf(ctx context.Context) runKey {
	info := activity.GetInfo(ctx)
	return runKey{info.Namespace, info.WorkflowExecution.ID}
}

// transcriptCache keeps the latest transcript of the runs that stepped most recently.
type transcriptCache struct {
	mu      sync.Mutex
	free    int
	recency list.List // of cached, the newest first
	byRun   map[runKey]*list.Element
}

type cached struct {
	key runKey
	transcript
}

func newTranscriptCache(maxBytes int) *transcriptCache {
	return &transcriptCache{free: maxBytes, byRun: map[runKey]*list.Element{}}
}

func (c *transcriptCache) get(key runKey) (transcript, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.byRun[key]
	if !ok {
		return transcript{}, false
	}
	return element.Value.(cached).transcript, true
}

func (c *transcriptCache) put(key runKey, t transcript) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.byRun[key]; ok {
		c.remove(old)
	}
	c.byRun[key] = c.recency.PushFront(cached{key, t})
	c.free -= t.measure.Bytes
	for c.free < 0 {
		c.remove(c.recency.Back())
	}
}

func (c *transcriptCache) remove(element *list.Element) {
	entry := c.recency.Remove(element).(cached)
	delete(c.byRun, entry.key)
	c.free += entry.measure.Bytes
}
