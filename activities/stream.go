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

// stream keeps a model call alive, and carries its text to watchers in
// heartbeats, which history does not record. The context ends if the run does.
func (s *Set) stream(ctx context.Context) (_ context.Context, onText func(string), stop func()) {
	// Text that an output guard has yet to see is shown to nobody.
	if len(s.options.Guards.Output) > 0 {
		return ctx, nil, keepAlive(ctx)
	}
	hook := func(piece string) {
		if s.options.OnText != nil {
			s.options.OnText(ctx, piece)
		}
	}
	if s.options.NoLiveText {
		return ctx, hook, keepAlive(ctx)
	}

	callCtx, cancel := context.WithCancel(ctx)
	var written liveText
	shown, shownAt := wire.Live{}, time.Now()
	stopTicks := every(liveInterval, func() {
		live := written.tail()
		if live == shown && time.Since(shownAt) < quietInterval {
			return
		}
		shown, shownAt = live, time.Now()
		if live.Attempt = int(activity.GetInfo(ctx).Attempt); !s.cluster.heartbeatLive(ctx, live) {
			cancel()
		}
	})
	return callCtx, func(piece string) { written.add(piece); hook(piece) }, func() { stopTicks(); cancel() }
}

// liveText is a reply so far.
type liveText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *liveText) add(piece string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.WriteString(piece)
}

func (l *liveText) tail() wire.Live {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.text.String()
	offset := max(0, len(text)-maxLiveBytes)
	for offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset++
	}
	return wire.Live{Offset: offset, Tail: text[offset:]}
}
