package tracing

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/observe"
)

// discreetSpan keeps an error's type, and drops its message.
type discreetSpan struct{ trace.Span }

func (s discreetSpan) RecordError(err error, _ ...trace.EventOption) {
	if workflow.IsContinueAsNewError(err) {
		s.Span.SetStatus(codes.Ok, "") // This outranks the failure that Temporal is about to set.
	} else if err != nil {
		s.SetAttributes(named("error.type", errorType(err)))
	}
}

func (s discreetSpan) SetStatus(code codes.Code, _ string) { s.Span.SetStatus(code, "") }

// errorType is empty if err is no failure.
func errorType(err error) string {
	const other = "_OTHER"
	switch declared, isDeclared := errors.AsType[*temporal.ApplicationError](err); {
	case err == nil, workflow.IsContinueAsNewError(err):
		return ""
	case temporal.IsCanceledError(err), errors.Is(err, context.Canceled):
		return observe.Canceled
	case temporal.IsTimeoutError(err), errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case isDeclared:
		return cmp.Or(declared.Type(), other)
	}
	return other
}

// end ends a span, as a failure unless errorType is empty.
func end(span trace.Span, errorType string, options ...trace.SpanEndOption) {
	if errorType != "" {
		span.SetAttributes(named("error.type", errorType))
		span.SetStatus(codes.Error, "")
	}
	span.End(options...)
}
