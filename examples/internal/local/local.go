// Package local connects an example to a Temporal server and a model on this machine.
package local

import (
	"context"
	"flag"
	"log"
	"log/slog"
	"os"
	"os/signal"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/openai"
)

// Example is a program that runs until it is done or ctx ends.
type Example func(ctx context.Context, c client.Client, model llm.Model) error

// Main reads the flags and runs an example, which Ctrl-C ends.
func Main(example Example) {
	if err := run(example); err != nil {
		log.Fatal(err)
	}
}

func run(example Example) error {
	address := flag.String("temporal", client.DefaultHostPort, "Temporal's address")
	baseURL := flag.String("base-url", "http://127.0.0.1:11434/v1", "a Chat Completions server that needs no key")
	name := flag.String("model", "qwen3", "the model's name")
	flag.Parse()

	model, err := openai.NewChat(llm.Options{Model: *name, BaseURL: *baseURL})
	if err != nil {
		return err
	}
	c, err := client.Dial(client.Options{HostPort: *address, Logger: temporallog.NewStructuredLogger(slog.Default())})
	if err != nil {
		return err
	}
	defer c.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return example(ctx, c, model)
}
