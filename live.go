package toolloop

import (
	"context"
	"strings"
	"time"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// pollReply reads the model activity's latest heartbeat. Live text is a nicety,
// so a fault here only delays it until the whole reply is recorded.
func (w *watcher) pollReply(ctx context.Context, runID string, reply *liveReply) []protocol.Event {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	described, _ := w.describe(ctx, w.id, runID)
	for _, activity := range described.GetPendingActivities() {
		// The run may be steps ahead of the history that has been read.
		if activity.GetActivityId() != reply.activityID {
			continue
		}
		var beat wire.Live
		if reply.payloads.read(ctx, &beat, activity.GetHeartbeatDetails().GetPayloads()...) != nil {
			return nil
		}
		return reply.update(int(activity.GetAttempt()), activity.GetLastFailure().GetMessage(), beat)
	}
	return nil
}

// liveReply is what a watcher has been shown of one model call.
type liveReply struct {
	activityID              string
	step, attempt, restarts int
	shown                   string
	payloads                payloadReader
}

// update returns what is new. A later attempt that writes the same words again
// shows nothing until it gets further; one that differs starts over, and
// so does a fallback.
func (l *liveReply) update(attempt int, failure string, beat wire.Live) (events []protocol.Event) {
	if attempt > l.attempt {
		l.attempt, l.restarts = attempt, 0
		events = append(events, protocol.Event{Kind: protocol.EventRetrying, Step: l.step, Text: failure})
	}
	if beat.Attempt == attempt && beat.Restarts > l.restarts {
		l.restarts, l.shown = beat.Restarts, ""
		events = append(events, protocol.Event{Kind: protocol.EventRetrying, Step: l.step, Text: beat.Cause})
	}
	if beat.Attempt != attempt || beat.Offset > len(l.shown) {
		return events
	}
	overlap := l.shown[beat.Offset:]
	switch {
	case strings.HasPrefix(overlap, beat.Tail):
	case strings.HasPrefix(beat.Tail, overlap):
		events = append(events, protocol.Event{Kind: protocol.EventWriting, Step: l.step, Offset: len(l.shown), Text: beat.Tail[len(overlap):]})
		l.shown += beat.Tail[len(overlap):]
	case beat.Offset == 0:
		events = append(events, protocol.Event{Kind: protocol.EventWriting, Step: l.step, Text: beat.Tail})
		l.shown = beat.Tail
	}
	return events
}
