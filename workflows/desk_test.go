package workflows_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop/approval"
	"github.com/toolloop/toolloop/approval/cel"
	"github.com/toolloop/toolloop/internal/testkit/keytest"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

type refund struct {
	Cents int `json:"cents"`
}

func refunding(cents int) llm.Call { return llmtest.Call("refund", refund{cents}) }

func rule(t *testing.T, when string, r approval.Rule) approval.Rule {
	var err error
	r.When, err = cel.Compile(when)
	require.NoError(t, err)
	return r
}

// tiers allows up to 50.00, has one of finance grant up to 1,000.00, and two the rest.
func tiers(t *testing.T) tool.Policy {
	rules, err := approval.NewRules(
		rule(t, "args.cents == 13", approval.Rule{Then: approval.Deny, Reason: "Unlucky."}),
		rule(t, "args.cents == 14 && context.absent == 'x'", approval.Rule{Then: approval.Allow}),
		rule(t, "args.cents <= 5000", approval.Rule{Name: "small", Then: approval.Allow}),
		rule(t, "args.cents > 100000", approval.Rule{Name: "large", Then: approval.Ask, Quorum: 2}),
	)
	require.NoError(t, err)
	return tool.Policy{Approval: tool.Always, Rules: rules, Approvers: "finance", ExcludeRequester: true, MaxRemember: 3}
}

// desk is a run that pays refunds for rita. She, ana, bo and cy are in finance. Dev
// has a listed key and is not, and eve's key is not listed.
type desk struct {
	*live
	keys    *keytest.Ring
	options worker.Options

	paidMu sync.Mutex
	paid   []string
}

func newDesk(t *testing.T, server *temporaltest.Shared, model llm.Model) *desk {
	t.Parallel()
	d := &desk{live: newLive(t, server, client.Options{}), keys: keytest.New(t, "ana", "bo", "cy", "rita", "dev", "eve")}
	d.keys.Allow("ana,anna", "bo", "cy", "rita,rita2", "dev")
	approvers, err := approval.NewApprovers(d.keys.AllowedSigners(), map[string][]string{"finance": {"ana", "anna", "bo", "cy", "rita", "rita2"}})
	require.NoError(t, err)
	pay := tool.New("refund", "", func(ctx context.Context, r refund) (refund, error) {
		d.paidMu.Lock()
		defer d.paidMu.Unlock()
		call := tool.CallFrom(ctx)
		d.paid = append(d.paid, fmt.Sprintf("%d for %s of %s by %s", r.Cents, call.RequestedBy, call.Context["tenant"], strings.Join(call.ApprovedBy, "+")))
		return r, nil
	}, tiers(t))
	d.options = worker.Options{Model: model, Approvers: approvers, Tools: []*tool.Tool{pay}}
	d.startWorker(d.options, temporalworker.Options{})
	return d
}

var ritas = protocol.Input{RequestedBy: "rita", Context: map[string]string{"tenant": "acme"}}

func (d *desk) payments() []string {
	d.paidMu.Lock()
	defer d.paidMu.Unlock()
	return slices.Sorted(slices.Values(d.paid))
}

// signed is a grant of a call by someone, with their own key.
func (d *desk) signed(by string, p protocol.Pending) protocol.Grant {
	return protocol.Grant{CallID: p.CallID, By: by, Signature: d.keys.Sign(by, p.Statement+"by: "+by+"\n")}
}

// edited is signed for another amount.
func (d *desk) edited(by string, p protocol.Pending, cents int) protocol.Grant {
	p.Arguments = raw(refunding(cents).Arguments)
	p.Statement = p.BuildStatement("default").String()
	grant := d.signed(by, p)
	grant.Arguments = p.Arguments
	return grant
}

func (d *desk) approve(grant protocol.Grant) error {
	return d.client.Approve(d.t.Context(), d.id, grant)
}
