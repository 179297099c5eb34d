// Package tracing traces runs by OpenTelemetry's conventions for generative AI: a span
// for each run, model call and tool call, among Temporal's own spans.
//
// No span holds a prompt, a reply, arguments or a result. An error's message may quote
// any of them, so spans have the error's type alone, and that goes for every workflow and
// activity under the interceptor. Names and ids are not hidden: keep secrets out of workflow ids.
// Nor are the spans that a tool's own code starts.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"
)

// Options configure the interceptor.
type Options struct {
	// Temporal is as for Temporal's own interceptor. Its Tracer, by default
	// the global provider's, starts every span.
	Temporal opentelemetry.TracerOptions
	// RevealErrorMessages leaves error messages in Temporal's spans, whatever they quote.
	RevealErrorMessages bool
}

// NewInterceptor returns an interceptor for a Temporal client's options, from where it
// reaches the client's workers. It takes the place of Temporal's OpenTelemetry interceptor.
func NewInterceptor(options Options) (interceptor.Interceptor, error) {
	own := options.Temporal
	if own.Tracer == nil {
		own.Tracer = otel.Tracer("toolloop")
	}
	if !options.RevealErrorMessages {
		own.SpanStarter = withoutMessages(own.SpanStarter)
	}
	temporal, err := opentelemetry.NewTracer(own)
	if err != nil {
		return nil, err
	}
	return &runInterceptor{Interceptor: interceptor.NewTracingInterceptor(temporal), temporal: temporal, tracer: own.Tracer}, nil
}

type spanStarter = func(context.Context, trace.Tracer, string, ...trace.SpanStartOption) trace.Span

func withoutMessages(start spanStarter) spanStarter {
	return func(ctx context.Context, tracer trace.Tracer, name string, options ...trace.SpanStartOption) trace.Span {
		if start != nil {
			return discreetSpan{start(ctx, tracer, name, options...)}
		}
		_, span := tracer.Start(ctx, name, options...)
		return discreetSpan{span}
	}
}
