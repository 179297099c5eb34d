// Package observe lets package tracing hear of model calls and tool calls, without
// the workflow or its activities linking OpenTelemetry. It carries names and counts,
// and has no room for what was said.
package observe

import (
	"context"
	"time"

	"github.com/toolloop/toolloop/llm"
)

// Key is where an activity's context has an [Activity], and a workflow's a [Workflow], if they are traced.
type Key struct{}

// Activity is told when a call starts, and returns the context to make it in.
// An errorType is empty for a success, and otherwise one of a few fixed words.
type Activity interface {
	StartModelCall(ctx context.Context, agent string, model llm.Identity) (_ context.Context, end func(ModelOutcome))
	StartToolCall(ctx context.Context, call ToolCall) (_ context.Context, end func(errorType string))
}

// Workflow is told of a call that no activity of ours has run, once it is over.
type Workflow interface {
	RecordToolCall(call ToolCall, started, ended time.Time, errorType string)
}

// ModelOutcome is how a model call has ended.
type ModelOutcome struct {
	Model     string
	Stop      llm.Stop
	HasCalls  bool
	Usage     llm.Usage
	ErrorType string
}

// ToolCall names a call, its tool, and the agent that made it.
type ToolCall struct{ ID, Tool, Agent string }

// Canceled is the error type of any call that was cut off.
const Canceled = "canceled"
