package llm

import "time"

// ErrorKind sorts a model's failures by what can be done about them.
type ErrorKind string

const (
	// Unavailable is worth a retry: a rate limit, overload, a network fault, a cut stream.
	Unavailable ErrorKind = "unavailable"
	// Rejected needs an operator: a bad key, spent credit, an unknown model, a
	// setting that the model does not take.
	Rejected ErrorKind = "rejected"
	// Overflow means that the conversation does not fit the model's context.
	Overflow ErrorKind = "overflow"
)

// Error is a model call that failed.
type Error struct {
	Kind ErrorKind
	// Message names the cause for an operator. It enters the workflow's history.
	Message string
	// RetryAfter is the wait that the provider asked for, if any.
	RetryAfter time.Duration
	// ContextTokens is the size of the model's context, if an [Overflow] states it.
	ContextTokens int
	// MaybeOverflow marks a [Rejected] request for which the server gave no
	// reason that we know. If the prompt has grown, it is probably too long.
	MaybeOverflow bool
}

func (e *Error) Error() string { return e.Message }
