package builtin

import "time"

// searchTimer ends a search before the call's own timeout would discard its matches.
type searchTimer struct {
	*time.Timer
	deadline time.Time
}

// shorten leaves the search at most d more.
func (t *searchTimer) shorten(d time.Duration) {
	if time.Until(t.deadline) > d {
		t.set(d)
	}
}

// pause stops the timer while the call waits for memory, when its timeout is stopped too.
func (t *searchTimer) pause() (resume func()) {
	t.Stop()
	left := time.Until(t.deadline)
	return func() { t.set(left) }
}

func (t *searchTimer) set(d time.Duration) {
	t.deadline = time.Now().Add(d)
	t.Reset(d)
}
