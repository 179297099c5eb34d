// Package llmtest provides a scripted model, for tests and demonstrations.
package llmtest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/toolloop/toolloop/llm"
)

// Func is a model written as a function.
type Func func(ctx context.Context, req llm.Request) (llm.Reply, error)

// Complete implements [llm.Model].
func (f Func) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) { return f(ctx, req) }

// Model plays a script. It picks the turn by counting the assistant messages in
// the request, so it answers alike after a retry, a restart or a reset, and can
// serve many runs at once. For a run long enough to be compacted, write a [Func].
type Model struct {
	turns []Func

	mu       sync.Mutex
	requests []llm.Request
}

// Script returns a model that takes these turns in order.
func Script(turns ...Func) *Model { return &Model{turns: turns} }

// Complete implements [llm.Model].
func (m *Model) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	m.mu.Lock()
	m.requests = append(m.requests, req)
	m.mu.Unlock()

	turn := 0
	for _, message := range req.Messages {
		if message.Role == llm.RoleAssistant {
			turn++
		}
	}
	if turn >= len(m.turns) {
		return llm.Reply{}, &llm.Error{Kind: llm.Rejected, Message: fmt.Sprintf("the script has no turn %d", turn+1)}
	}
	return m.turns[turn](ctx, req)
}

// Requests returns all that the model was asked so far.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Say is a turn that says something and makes the given calls, if any. It
// reports a token for every four bytes.
func Say(text string, calls ...llm.Call) Func {
	return func(_ context.Context, req llm.Request) (llm.Reply, error) {
		if req.OnText != nil && text != "" {
			req.OnText(text)
		}
		message := llm.Message{Role: llm.RoleAssistant, Text: text, Calls: slices.Clone(calls)}
		usage := llm.Usage{InputTokens: len(req.System)/4 + tokens(req.Messages...), OutputTokens: tokens(message)}
		return llm.Reply{Message: message, Stop: llm.StopFinished, Usage: usage}, nil
	}
}

// Echo is a turn that answers with the content of the latest tool result.
func Echo() Func {
	return func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		for _, message := range slices.Backward(req.Messages) {
			if n := len(message.Results); n > 0 {
				return Say(message.Results[n-1].Content)(ctx, req)
			}
		}
		return llm.Reply{}, &llm.Error{Kind: llm.Rejected, Message: "the script has no tool result to echo"}
	}
}

// Call is a call for [Say]. A string is taken as the JSON text of the arguments,
// well formed or not; any other value is encoded.
func Call(name string, arguments any) llm.Call {
	if written, ok := arguments.(string); ok {
		return llm.Call{Name: name, Arguments: written}
	}
	encoded, err := json.Marshal(arguments)
	if err != nil {
		panic(fmt.Sprintf("llmtest: the arguments of %s: %v", name, err))
	}
	return llm.Call{Name: name, Arguments: string(encoded)}
}

func tokens(messages ...llm.Message) int {
	size := 0
	for _, message := range messages {
		size += len(message.Text)
		for _, call := range message.Calls {
			size += len(call.Name) + len(call.Arguments)
		}
		for _, result := range message.Results {
			size += len(result.Content)
		}
	}
	return size/4 + 1
}
