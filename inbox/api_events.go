package inbox

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"time"
)

const (
	// keepAlive is well within the minute after which proxies drop a silent connection.
	keepAlive = 15 * time.Second
	// writeTimeout frees the slot of a reader that has stopped.
	writeTimeout = 30 * time.Second
)

func (h *Handler) apiEvents(w http.ResponseWriter, r *http.Request, _ caller) error {
	// An EventSource can give its position only in the URL at first. When it reconnects, it
	// sends the newer one in the header.
	id, after := r.PathValue("id"), cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))
	if err := checkEventID(after); err != nil {
		return err
	}
	// A run that does not exist gets a status, not a stream.
	if _, _, err := h.recent(r.Context(), id, 0); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold the events back.
	if r.Method == http.MethodHead {
		return nil
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	sendFrames(w, func(yield func(string) bool) {
		for event, err := range h.follow(ctx, id, after) {
			switch {
			case ctx.Err() != nil || h.life.Err() != nil:
				return // The reader is to reconnect.
			case err != nil:
				yield(eventFrame("problem", "", h.asProblem(r, err)))
				return
			case !yield(eventFrame("", event.ID, event)):
				return
			}
		}
		yield(eventFrame("end", "", struct{}{}))
	})
	return nil
}

// eventFrame is one server-sent event. JSON has no raw line break, so no text can forge another.
func eventFrame[T any](name, id string, data T) (frame string) {
	if name != "" {
		frame += "event: " + name + "\n"
	}
	if id != "" {
		frame += "id: " + id + "\n"
	}
	encoded, _ := json.Marshal(data) // All of it was decoded from JSON.
	return frame + "data: " + string(encoded) + "\n\n"
}

// sendFrames writes each frame as it comes, and a comment when none has for a while.
// If the reader leaves first, the caller must make frames end.
func sendFrames(w http.ResponseWriter, frames iter.Seq[string]) {
	next, done := make(chan string), make(chan struct{})
	defer close(done)
	go func() {
		defer close(next)
		for frame := range frames {
			select {
			case next <- frame:
			case <-done:
				return
			}
		}
	}()
	control := http.NewResponseController(w)
	for frame, more := ": open\n\n", true; more; {
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // Not every server supports deadlines.
		if _, err := io.WriteString(w, frame); err != nil || control.Flush() != nil {
			return
		}
		select {
		case frame, more = <-next:
		case <-time.After(keepAlive):
			frame = ": keep-alive\n\n"
		}
	}
}
