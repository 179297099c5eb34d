package activities

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/toolloop/toolloop/internal/presence"
)

// watchersInterval spaces a worker's requests for the list of watchers.
const watchersInterval = time.Second

// watchers is a worker's copy of one namespace's list, which all its replies share.
type watchers struct {
	mu        sync.Mutex
	announced map[string]time.Time
	askedAt   time.Time
	failing   bool
}

// has reports whether the activity's run is watched at now, which is on the server's clock.
func (w *watchers) has(ctx context.Context, now time.Time) bool {
	if w.takeTurn() {
		w.refresh(ctx)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return now.Sub(w.announced[activity.GetInfo(ctx).WorkflowExecution.RunID]) < presence.Lease
}

// takeTurn lets one caller per interval refresh the list, while the others use the old one.
func (w *watchers) takeTurn() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.askedAt) < watchersInterval {
		return false
	}
	w.askedAt = time.Now()
	return true
}

func (w *watchers) refresh(ctx context.Context) {
	// A heartbeat may be waiting behind this.
	callCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	announced, err := presence.List(callCtx, activity.GetClient(ctx).WorkflowService(), activity.GetInfo(ctx).Namespace)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err == nil:
		w.announced, w.failing = announced, false
	case ctx.Err() == nil && !w.failing:
		w.failing = true
		activity.GetLogger(ctx).Warn("The list of watchers could not be read. Until it can, live text comes only every few seconds", "error", err)
	}
}
