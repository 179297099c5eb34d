package activities

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"go.temporal.io/sdk/activity"

	"github.com/toolloop/toolloop/internal/wire"
)

const (
	liveInterval = 150 * time.Millisecond
	// quietInterval spaces the heartbeats while no new text comes.
	quietInterval = 2 * time.Second
	maxLiveBytes  = 8 << 10
)

// liveReply carries a reply to those who watch it being written.
type liveReply struct {
	// onText is nil if the text is shown to nobody.
	onText    func(piece string)
	onRestart func()
	stop      func()

	mu       sync.Mutex
	text     strings.Builder
	restarts int
	cause    string
}

// stream keeps a model call alive, and carries its text to watchers in
// heartbeats, which history does not record. The context ends if the run does.
func (s *Set) stream(ctx context.Context, m *meter) (context.Context, *liveReply) {
	l := &liveReply{}
	// Text that an output guard has yet to see is shown to nobody.
	if len(s.options.Guards.Output) > 0 {
		l.stop = m.keepAlive(ctx)
		return ctx, l
	}
	l.onText = func(piece string) {
		l.add(piece)
		if s.options.OnText != nil {
			s.options.OnText(ctx, piece)
		}
	}
	if s.options.OnRestart != nil {
		l.onRestart = func() { s.options.OnRestart(ctx) }
	}
	if s.options.NoLiveText {
		l.stop = m.keepAlive(ctx)
		return ctx, l
	}

	callCtx, cancel := context.WithCancel(ctx)
	shown, shownAt := wire.Live{Spent: m.total()}, time.Now()
	stopTicks := every(liveInterval, func() {
		live := l.tail()
		if live.Spent = m.total(); live == shown && time.Since(shownAt) < quietInterval {
			return
		}
		shown, shownAt = live, time.Now()
		if live.Attempt = int(activity.GetInfo(ctx).Attempt); !s.cluster.heartbeatLive(ctx, live) {
			cancel()
		}
	})
	l.stop = func() { stopTicks(); cancel() }
	return callCtx, l
}

func (l *liveReply) add(piece string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.WriteString(piece)
}

// restart voids the text so far, because another model takes over.
func (l *liveReply) restart(cause string) {
	l.mu.Lock()
	l.text.Reset()
	l.restarts, l.cause = l.restarts+1, cause
	l.mu.Unlock()
	if l.onRestart != nil {
		l.onRestart()
	}
}

func (l *liveReply) tail() wire.Live {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.text.String()
	offset := max(0, len(text)-maxLiveBytes)
	for offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset++
	}
	return wire.Live{Restarts: l.restarts, Cause: l.cause, Offset: offset, Tail: text[offset:]}
}
