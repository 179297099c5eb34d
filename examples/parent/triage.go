package main

import (
	"encoding/json"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/protocol"
)

// Route is the agent's answer. Its schema is what the model must satisfy.
type Route struct {
	Team   string `json:"team" jsonschema:"billing, shipping or product"`
	Urgent bool   `json:"urgent"`
}

// Triage says where a ticket should go.
func Triage(ctx workflow.Context, ticket string) (Route, error) {
	workflow.Go(ctx, decideVouchers)
	return toolloop.RunChild[Route](ctx, protocol.Input{
		Task:         "Route this ticket, and send a voucher if we are at fault:\n" + ticket,
		MaxSteps:     10,
		NotifyParent: true,
	})
}

// decideVouchers allows 20 euros a ticket.
func decideVouchers(ctx workflow.Context) {
	for left := uint(20); ; {
		var request protocol.ApprovalRequest
		workflow.GetSignalChannel(ctx, protocol.SignalRequested).Receive(ctx, &request)

		var voucher voucherArguments
		if request.Name == "send_voucher" && json.Unmarshal(request.Arguments, &voucher) == nil && voucher.Euros <= left {
			left -= voucher.Euros
			grant := protocol.Grant{CallID: request.CallID, By: "Triage"}
			workflow.SignalExternalWorkflow(ctx, request.WorkflowID, "", protocol.SignalGranted, grant)
		} else {
			denial := protocol.Denial{CallID: request.CallID, By: "Triage", Reason: "A ticket gets 20 euros at most."}
			workflow.SignalExternalWorkflow(ctx, request.WorkflowID, "", protocol.SignalDenied, denial)
		}
	}
}
