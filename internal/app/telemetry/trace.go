package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"

	"github.com/toolloop/toolloop/tracing"
)

// Trace returns an interceptor that exports spans over an OTLP protocol, to
// where OpenTelemetry's standard variables say, and a function that flushes them.
func Trace(ctx context.Context, protocol string, log *slog.Logger) (_ interceptor.ClientInterceptor, flush func(), err error) {
	// By default these go to stderr as plain text, in the midst of the JSON.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("Traces were not exported", "error", err) }))
	var exporter trace.SpanExporter
	switch protocol {
	case "grpc":
		exporter, err = otlptracegrpc.New(ctx)
	case "http/protobuf":
		exporter, err = otlptracehttp.New(ctx)
	default:
		err = fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, not grpc or http/protobuf", protocol)
	}
	if err != nil {
		return nil, nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "toolloop")), resource.WithFromEnv())
	if err != nil {
		return nil, nil, err
	}
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))
	traces, err := tracing.NewInterceptor(tracing.Options{Temporal: opentelemetry.TracerOptions{Tracer: provider.Tracer("toolloop")}})
	return traces, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}, err
}
