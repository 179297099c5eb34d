package tracing_test

import (
	"log"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"

	"github.com/toolloop/toolloop/tracing"
)

func ExampleNewInterceptor() {
	// Spans go to the provider that was given to otel.SetTracerProvider.
	traces, err := tracing.NewInterceptor(tracing.Options{})
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.Dial(client.Options{Interceptors: []interceptor.ClientInterceptor{traces}})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
}
