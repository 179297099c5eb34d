// Parent runs an agent as one step of an ordinary workflow, which gets a typed
// answer and decides the agent's requests for approval by a rule.
package main

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop/examples/internal/local"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

func main() { local.Main(run) }

func run(ctx context.Context, c client.Client, model llm.Model) error {
	voucher := tool.New("send_voucher", "Send the customer a voucher.", sendVoucher, tool.Policy{Approval: tool.Always})
	plugin, err := worker.NewPlugin(worker.Options{Model: model, Tools: []*tool.Tool{voucher}})
	if err != nil {
		return err
	}
	w := temporalworker.New(c, "support", temporalworker.Options{Plugins: []temporalworker.Plugin{plugin}})
	w.RegisterWorkflow(Triage)
	if err := w.Start(); err != nil {
		return err
	}
	defer w.Stop()

	triage, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: "support"}, Triage, "My parcel is a week late.")
	if err != nil {
		return err
	}
	var route Route
	if err := triage.Get(ctx, &route); err != nil {
		return err
	}
	fmt.Printf("team %q, urgent: %t\n", route.Team, route.Urgent)
	return nil
}

type voucherArguments struct {
	Euros uint `json:"euros"`
}

func sendVoucher(_ context.Context, a voucherArguments) (string, error) {
	return fmt.Sprintf("sent a voucher for %d euros", a.Euros), nil
}
