package openai

import (
	"encoding/json"
	"strings"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

// A name that is longer than this is not continued.
const maxNameBytes = 64

// callList joins the streamed fragments of tool calls.
type callList struct {
	calls   []*growingCall
	byIndex map[int]*growingCall
}

type growingCall struct {
	id, name  string
	arguments strings.Builder
	// lastPiece is the newest piece of the arguments. diverged is set once a
	// piece has not begun with the one before it.
	lastPiece string
	diverged  bool
	extra     json.RawMessage
}

func (l *callList) add(progress *provider.Progress, fragment callDelta) {
	call := l.find(fragment)
	if call == nil {
		progress.AddPart(0)
		call = &growingCall{}
		l.calls = append(l.calls, call)
	}
	if fragment.Index != nil {
		if l.byIndex == nil {
			l.byIndex = map[int]*growingCall{}
		}
		l.byIndex[*fragment.Index] = call
	}
	if call.id == "" {
		call.id = progress.Hold(fragment.ID)
	}
	if name := fragment.Function.Name; name != call.name {
		call.name += progress.Hold(name)
	}
	if piece := string(fragment.Function.Arguments); piece != "" {
		progress.Keep(&call.arguments, piece)
		call.diverged = call.diverged || (call.lastPiece != "{}" && !strings.HasPrefix(piece, call.lastPiece))
		call.lastPiece = piece
	}
	if !isNull(fragment.Extra) {
		progress.AddPart(len(fragment.Extra))
		call.extra = fragment.Extra
	}
}

// find returns the call that a fragment continues, or nil. The index alone will
// not do: Gemini sends none, some versions of Ollama send 0 for every call, and
// some gateways count fragments rather than calls.
func (l *callList) find(fragment callDelta) *growingCall {
	if fragment.Index != nil {
		if call := l.byIndex[*fragment.Index]; call != nil {
			if call.followedBy(fragment) {
				return nil
			}
			return call
		}
	}
	if len(l.calls) == 0 {
		return nil
	}
	last := l.calls[len(l.calls)-1]
	sameID := fragment.ID != "" && fragment.ID == last.id
	switch {
	case fragment.Index == nil && (fragment.Function.Name == "" || (sameID && !last.followedBy(fragment))):
		return last
	case fragment.Function.Name == "" && (fragment.ID == "" || sameID) && fragment.Function.Arguments != "" && !last.hasArguments():
		return last
	}
	return nil
}

// followedBy tells a new call at the same index from a server that repeats the
// name in every fragment, or streams the name in pieces.
func (c *growingCall) followedBy(fragment callDelta) bool {
	name, piece := fragment.Function.Name, string(fragment.Function.Arguments)
	bothHaveIDs := fragment.ID != "" && c.id != ""
	switch {
	case name == "" || c.name == "":
		return false
	case bothHaveIDs && fragment.ID != c.id:
		return true
	case name != c.name:
		return c.arguments.Len() > 0 || (piece != "" && fragment.ID != "") || len(c.name) > maxNameBytes
	case !strings.HasPrefix(piece, "{") || !isWholeObject(c.arguments.String()):
		return false
	case !c.hasArguments():
		return !bothHaveIDs && isWholeObject(piece)
	}
	// Under one id, the same arguments again are a repeat and not a second call.
	return !bothHaveIDs || (piece != c.arguments.String() && piece != "{}")
}

// hasArguments reports whether the arguments are whole, and more than a placeholder.
func (c *growingCall) hasArguments() bool {
	text := c.arguments.String()
	return text != "{}" && isWholeObject(text)
}

func isWholeObject(text string) bool {
	return strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

// joinedArguments mends the ways of streaming that have only one reading: {} as
// a placeholder before or after the arguments, each piece holding all that came
// so far, and a last piece that repeats the whole.
func (c *growingCall) joinedArguments() string {
	all := c.arguments.String()
	if json.Valid([]byte(all)) {
		return all
	}
	rest := strings.TrimPrefix(all, "{}")
	if trimmed := strings.TrimSuffix(rest, "{}"); isWholeObject(trimmed) {
		return trimmed
	}
	if isWholeObject(c.lastPiece) && (!c.diverged || rest == c.lastPiece+c.lastPiece) {
		return c.lastPiece
	}
	return all
}

// parts returns the calls, without entries that never held anything.
func (l *callList) parts() []provider.Part {
	var parts []provider.Part
	for _, call := range l.calls {
		if call.name != "" || call.arguments.Len() > 0 {
			parts = append(parts, provider.Part{
				Kind: provider.Call,
				Call: llm.Call{ID: call.id, Name: call.name, Arguments: call.joinedArguments()},
				Data: call.extra,
			})
		}
	}
	return parts
}
