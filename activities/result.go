package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/toolloop/toolloop/guard"
	"github.com/toolloop/toolloop/internal/wire"
)

const (
	// maxRawResultBytes bounds what the guards are asked to read.
	maxRawResultBytes = 16 << 20
	// maxRefits bounds the smaller pages that are tried when guards lengthen one.
	maxRefits = 3
)

// screen makes a result an object, guards it, and cuts it to its share of the step.
func (s *Set) screen(ctx context.Context, name string, raw rawResult, share int) wire.ToolOutput {
	share = max(cmp.Or(share, wire.MaxResultBytes), wire.MinResultBytes)
	for room, refits := share, 0; ; refits++ {
		result, err := s.guardResult(ctx, name, raw.within(room))
		if err != nil {
			return wire.Failure("the tool ran, but its result " + err.Error())
		}
		size := recordedSize(result)
		if size > share && raw.most > 1 && refits < maxRefits {
			room = room * share / size * 15 / 16
			continue
		}
		if size > share || raw.partial {
			result = cutShort(string(result), share)
		}
		return wire.ToolOutput{Result: result, Failed: raw.failed, Files: raw.files}
	}
}

func (s *Set) guardResult(ctx context.Context, name string, encoded json.RawMessage) (json.RawMessage, error) {
	if len(encoded) > maxRawResultBytes {
		return nil, fmt.Errorf("is over %d bytes; ask for less", maxRawResultBytes)
	}
	result := strings.TrimSpace(wire.PlainJSON(encoded))
	if !strings.HasPrefix(result, "{") {
		result = `{"result":` + result + `}`
	}
	result, err := applyGuards(ctx, "tool_result", s.options.Guards.ToolResult, guard.Subject{Tool: name, Text: result})
	if err != nil {
		return nil, fmt.Errorf("was withheld: %w", err)
	}
	return json.RawMessage(result), nil
}

// cutShort stands in for a result that has no way of its own to be smaller.
func cutShort(result string, share int) json.RawMessage {
	type start struct {
		Truncated bool   `json:"truncated"`
		Note      string `json:"note"`
		Partial   string `json:"partial"`
	}
	const note = "The result was too large, and this is its start. For the rest, ask for less, or make fewer calls at once."
	return elasticResult(min(len(result), share), func(keep int) start {
		return start{true, note, firstWords(result, keep)}
	}).within(share)
}

// screenResult does for someone else's result what our tools do for their own.
func (s *Set) screenResult(ctx context.Context, existing wire.ExistingResult) (wire.ToolOutput, error) {
	defer keepAlive(ctx)()
	encoded := json.RawMessage(cmp.Or(existing.JSON, "null"))
	partial := wire.Size(existing.JSON) > existing.MaxBytes && endsEarly(existing.JSON)
	if partial {
		encoded = closeJSON(existing.JSON)
	} else if !json.Valid(encoded) {
		return wire.Failure("the tool ran, but its result is not JSON"), nil
	}
	var reported struct {
		Error string `json:"error"`
	}
	raw := fixedResult(encoded)
	raw.partial, raw.failed = partial, json.Unmarshal(encoded, &reported) == nil && reported.Error != ""
	return s.screen(ctx, existing.Tool, raw, existing.MaxBytes), ctx.Err()
}

func endsEarly(start string) bool {
	return errors.Is(json.NewDecoder(strings.NewReader(start)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// closeJSON makes a whole value of the start of one. Guards need that: taken as
// mere text, its escapes would hide characters and secrets from them.
func closeJSON(start string) json.RawMessage {
	var closers string // of the brackets that are open, innermost first
	head, tail := "", "null"
	inString := false
	for i := 0; i < len(start); i++ {
		switch c := start[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			closers = string(c+'}'-'{') + closers
			head, tail = start[:i+1], closers
		case c == '}' || c == ']':
			closers = strings.TrimPrefix(closers, string(c))
			head, tail = start[:i+1], closers
		case c == ',':
			head, tail = start[:i], closers
		}
	}
	// A string that was cut is kept, less any part of an escape at its end.
	for end := len(start); inString && end > max(0, len(start)-len(`\u0000`)); end-- {
		if closed := []byte(start[:end] + `"` + closers); json.Valid(closed) {
			return closed
		}
	}
	if closed := []byte(head + tail); json.Valid(closed) {
		return closed
	}
	return wire.Encode(start)
}
