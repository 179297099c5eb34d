package tracing

import (
	"context"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolloop/toolloop/internal/observe"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/llm"
)

// maxNameBytes bounds a name, since a model's comes from its server.
const maxNameBytes = 256

// conversation starts the spans of one run. The conventions' names are spelled out
// here because OpenTelemetry's semconv packages have ceased to include them.
type conversation struct {
	tracer trace.Tracer
	id     string
}

func (c conversation) start(ctx context.Context, operation, subject, agent string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	common := attributes(attribute.String("gen_ai.operation.name", operation), attribute.String("gen_ai.conversation.id", c.id), named("gen_ai.agent.name", agent))
	name := strings.TrimSpace(operation + " " + text.Clip(subject, maxNameBytes))
	return c.tracer.Start(ctx, name, append(options, trace.WithAttributes(common...))...)
}

func (c conversation) startAgent(ctx context.Context, agent string) (context.Context, trace.Span) {
	return c.start(ctx, "invoke_agent", agent, agent)
}

func (c conversation) StartModelCall(ctx context.Context, agent string, model llm.Identity) (context.Context, func(observe.ModelOutcome)) {
	ctx, span := c.start(ctx, "chat", model.Model, agent, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes(
		named("gen_ai.provider.name", model.Provider),
		named("gen_ai.request.model", model.Model),
		named("server.address", model.Host),
		attribute.Int("server.port", model.Port),
	)...))
	return ctx, func(outcome observe.ModelOutcome) {
		span.SetAttributes(attributes(
			named("gen_ai.response.model", outcome.Model),
			attribute.Int("gen_ai.usage.input_tokens", outcome.Usage.InputTokens),
			attribute.Int("gen_ai.usage.output_tokens", outcome.Usage.OutputTokens),
			attribute.Int("gen_ai.usage.cache_read.input_tokens", outcome.Usage.CachedTokens),
			attribute.Int("gen_ai.usage.cache_write.input_tokens", outcome.Usage.CacheWriteTokens),
		)...)
		if outcome.ErrorType == "" {
			span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{finishReason(outcome)}))
		}
		end(span, outcome.ErrorType)
	}
}

func finishReason(outcome observe.ModelOutcome) string {
	switch {
	case outcome.Stop == llm.StopTruncated:
		return "length"
	case outcome.Stop == llm.StopRefused:
		return "content_filter"
	case outcome.Stop == llm.StopPaused:
		return "paused"
	case outcome.HasCalls:
		return "tool_call"
	}
	return "stop"
}

func (c conversation) startTool(ctx context.Context, call observe.ToolCall, at time.Time) (context.Context, trace.Span) {
	return c.start(ctx, "execute_tool", call.Tool, call.Agent, trace.WithTimestamp(at), trace.WithAttributes(
		named("gen_ai.tool.name", call.Tool),
		named("gen_ai.tool.call.id", call.ID),
		attribute.String("gen_ai.tool.type", "function"),
	))
}

func (c conversation) StartToolCall(ctx context.Context, call observe.ToolCall) (context.Context, func(string)) {
	ctx, span := c.startTool(ctx, call, time.Now())
	return ctx, func(errorType string) { end(span, errorType) }
}

// agentSpan is the parent of the spans that the workflow itself reports.
type agentSpan struct {
	conversation
	ctx context.Context
}

func (a agentSpan) RecordToolCall(call observe.ToolCall, started, ended time.Time, errorType string) {
	_, span := a.startTool(a.ctx, call, started)
	end(span, errorType, trace.WithTimestamp(ended))
}

func named(key, name string) attribute.KeyValue {
	return attribute.String(key, text.Clip(name, maxNameBytes))
}

// attributes leaves out what is not known: an empty name, or a count of zero.
func attributes(all ...attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(all, func(one attribute.KeyValue) bool {
		value := one.Value.AsInterface()
		return value == "" || value == int64(0)
	})
}
