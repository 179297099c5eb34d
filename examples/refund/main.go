// Refund adds an agent to a worker that a shop already runs. The agent can look
// up an order, and can refund it once a person agrees.
package main

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/examples/internal/local"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/worker"
)

func main() { local.Main(run) }

func run(ctx context.Context, c client.Client, model llm.Model) error {
	shop := newShop()

	plugin, err := worker.NewPlugin(worker.Options{Model: model, Tools: shop.tools()})
	if err != nil {
		return err
	}
	w := temporalworker.New(c, "shop", temporalworker.Options{Plugins: []temporalworker.Plugin{plugin}})
	w.RegisterActivity(shop.FindOrder) // what the worker did before
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()

	runs := toolloop.NewClient(c, toolloop.Options{TaskQueue: "shop"})
	id, err := runs.Start(ctx, "", protocol.Input{Task: "Order A-17 arrived broken. Refund it in full."})
	if err != nil {
		return err
	}
	for event, err := range runs.Watch(ctx, id) {
		if err != nil {
			return err
		}
		if event.Kind == protocol.EventRequested {
			fmt.Printf("A call waits. To see it: starter pending %s\nTo allow it: starter approve %[1]s %s\n", id, event.CallID)
		}
	}
	result, err := runs.Result(ctx, id)
	if err != nil {
		return err
	}
	fmt.Printf("%s: %q\n", result.Stop, result.Text)
	return nil
}
