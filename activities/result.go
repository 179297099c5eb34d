package activities

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolloop/toolloop/guard"
	"github.com/toolloop/toolloop/internal/toolcall"
	"github.com/toolloop/toolloop/internal/wire"
)

// maxRawResultBytes bounds what the guards are asked to read.
const maxRawResultBytes = 16 << 20

// screen makes a result an object, guards it, and cuts it to its share of the step.
func (s *Set) screen(ctx context.Context, name string, output wire.ToolOutput, maxBytes int) wire.ToolOutput {
	if len(output.Result) > maxRawResultBytes {
		return wire.Failure(fmt.Sprintf("the tool ran, but its result is over %d bytes; ask for less", maxRawResultBytes))
	}
	result := strings.TrimSpace(wire.PlainJSON(output.Result))
	if !strings.HasPrefix(result, "{") {
		result = `{"result":` + result + `}`
	}
	result, err := applyGuards(ctx, "tool_result", s.options.Guards.ToolResult, guard.Subject{Tool: name, Text: result})
	if err != nil {
		return wire.Failure("the tool ran, but its result was withheld: " + err.Error())
	}
	output.Result = json.RawMessage(result)
	for room := maxBytes; recordedSize(output.Result) > max(maxBytes, wire.MinResultBytes); room = room * 3 / 4 {
		output.Result = cutShort(wire.Clip(result, room))
	}
	return output
}

// cutShort stands in for a result that has no way of its own to be smaller.
func cutShort(start string) json.RawMessage {
	return wire.Encode(struct {
		Truncated bool   `json:"truncated"`
		Note      string `json:"note"`
		Partial   string `json:"partial"`
	}{true, "The result was too large, and this is its start. For the rest, ask for less, or make fewer calls at once.", start})
}

// recordedSize is what a result takes in the transcript, where it is a string.
func recordedSize(result json.RawMessage) int { return wire.Size(wire.PlainJSON(result)) }

// screenResult does for someone else's result what our tools do for their own.
func (s *Set) screenResult(ctx context.Context, foreign wire.ForeignResult) (wire.ToolOutput, error) {
	defer keepAlive(ctx)()
	output := wire.ToolOutput{Result: json.RawMessage(foreign.JSON)}
	if foreign.JSON == "" {
		output.Result = json.RawMessage("null")
	} else if !json.Valid(output.Result) {
		output.Result = cutShort(foreign.JSON)
	}
	var reported struct {
		Error string `json:"error"`
	}
	output.Failed = json.Unmarshal(output.Result, &reported) == nil && reported.Error != ""
	return s.screen(ctx, foreign.Tool, output, foreign.MaxBytes), ctx.Err()
}

// fitting asks a tool that can page for smaller and smaller results until one
// fits the call's share, so that the tool's own way to the rest is never cut off.
func fitting[T any](ctx context.Context, page func(maxBytes int) (T, error)) (T, error) {
	const smallest = 512
	share := toolcall.From(ctx).MaxBytes
	if share == 0 {
		share = wire.MaxResultBytes
	}
	share -= share / 16 // A redaction can be longer than what it hides.
	for maxBytes := share - share/8; ; {
		result, err := page(maxBytes)
		if err != nil {
			return result, err
		}
		size := recordedSize(wire.Encode(result))
		if size <= share || maxBytes <= smallest {
			return result, nil
		}
		maxBytes = max(smallest, maxBytes*share/size*7/8)
	}
}
