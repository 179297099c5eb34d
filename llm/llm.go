// Package llm holds the messages of a conversation and the interface to the
// model that continues it.
package llm

import "context"

// Model writes the next assistant turn.
//
// An implementation is safe for concurrent use, does not change the request,
// and never repeats a request: Temporal does that. It reports a failure that it
// understands as an [*Error]; any other error counts as [Unavailable]. No error
// may hold a key.
type Model interface {
	Complete(ctx context.Context, req Request) (Reply, error)
}

// ContextSizer is a [Model] that can ask its server how long a conversation may be.
type ContextSizer interface {
	// ContextTokens returns the size of the context, or 0 if the server cannot
	// say. It is called before every step, so an implementation remembers the
	// answer for a short while.
	ContextTokens(ctx context.Context) (int, error)
}

// ToolChecker is a [Model] that knows which tools its provider would refuse.
type ToolChecker interface {
	// CheckTools names each tool that cannot be sent, or says that there are too
	// many. It makes no request.
	CheckTools(tools []Tool) error
}

// Request is a conversation so far.
type Request struct {
	System   string
	Tools    []Tool
	Messages []Message
	// OnText, if not nil, receives the reply's text piece by piece as it is
	// written, from one goroutine, before Complete returns.
	OnText func(piece string)
}

// Reply is one assistant turn.
type Reply struct {
	Message Message
	Stop    Stop
	Usage   Usage
}

// Stop says why a turn ended.
type Stop string

const (
	// StopFinished is a whole turn, with or without calls.
	StopFinished Stop = "finished"
	// StopPaused is a turn that the provider continues when it is sent again.
	StopPaused Stop = "paused"
	// StopTruncated is a turn cut off by a token limit. Its calls never run.
	StopTruncated Stop = "truncated"
	// StopRefused is a turn that the model or a content filter declined. Its
	// calls never run.
	StopRefused Stop = "refused"
)

// Usage counts tokens.
type Usage struct {
	// InputTokens is the whole prompt, cached or not.
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	// CachedTokens is the part of InputTokens that was read from a prompt cache.
	CachedTokens int `json:"cached_tokens,omitempty"`
}

// Add returns the sum of two counts.
func (u Usage) Add(other Usage) Usage {
	return Usage{
		InputTokens:  u.InputTokens + other.InputTokens,
		OutputTokens: u.OutputTokens + other.OutputTokens,
		CachedTokens: u.CachedTokens + other.CachedTokens,
	}
}

// Total is what counts against a run's token budget.
func (u Usage) Total() int { return u.InputTokens + u.OutputTokens }
