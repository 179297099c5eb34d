package modelmock

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"unicode/utf8"

	"github.com/toolloop/toolloop/llm"
)

// object is JSON in a provider's shape.
type object = map[string]any

// encoder writes one reply as a format's events.
type encoder interface {
	// begin opens the reply. The thought is nil when reasoning is off.
	begin(*thought)
	text(piece string)
	call(llm.Call)
	end(llm.Reply)
	// fail takes the body that the problem would have had with an error status.
	fail(body object)
}

// answer holds back the 200 until there is something to stream.
type answer struct {
	w        http.ResponseWriter
	protocol protocol
	thought  *thought
	encoder  encoder
}

func (a *answer) stream() encoder {
	if a.encoder == nil {
		a.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		a.encoder = a.protocol.encoder(&eventStream{a.w})
		a.encoder.begin(a.thought)
	}
	return a.encoder
}

func (a *answer) fail(problem problem, message string) {
	status, body := a.protocol.complaint(problem, message)
	if a.encoder != nil {
		a.encoder.fail(body)
		return
	}
	a.w.Header().Set("Content-Type", "application/json")
	a.w.WriteHeader(status)
	_, _ = a.w.Write(encode(body)) // The client may have left.
}

func (a *answer) failWith(err error) {
	var known *llm.Error
	switch {
	case !errors.As(err, &known):
		a.fail(internalError, err.Error())
	case known.Kind == llm.Rejected:
		a.fail(badKey, known.Message)
	case known.Kind == llm.Overflow:
		a.fail(overflow, "")
	default:
		if wait := known.RetryAfter; wait > 0 {
			a.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
			a.w.Header().Set("Retry-After-Ms", strconv.FormatInt(wait.Milliseconds(), 10))
		}
		a.fail(rateLimit, known.Message)
	}
}

type eventStream struct{ w http.ResponseWriter }

func (s *eventStream) write(text string) {
	// The client may have left.
	_, _ = s.w.Write([]byte(text))
	_ = http.NewResponseController(s.w).Flush()
}

func (s *eventStream) data(event object) { s.write(fmt.Sprintf("data: %s\n\n", encode(event))) }

// named sends an event whose type is both its name and a field.
func (s *eventStream) named(name string, event object) {
	event["type"] = name
	s.write(fmt.Sprintf("event: %s\ndata: %s\n\n", name, encode(event)))
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("modelmock: %v", err))
	}
	return data
}

// halves splits text in two, so that a client must join fragments.
func halves(text string) []string {
	middle := len(text) / 2
	for middle > 0 && !utf8.RuneStart(text[middle]) {
		middle--
	}
	return []string{text[:middle], text[middle:]}
}
