package tool

import (
	"cmp"
	"context"
	"fmt"

	"github.com/toolloop/toolloop/approval"
	"github.com/toolloop/toolloop/internal/quorum"
	"github.com/toolloop/toolloop/protocol"
)

// maxGrants bounds the signatures that one call can have checked.
const maxGrants = 100

// Verify judges the call in a proof, checks its grants, and returns who approved
// it. A worker does this before it runs a tool. An existing activity or workflow can
// do the same with the proof that [Target.WithProof] passes it; it must then act on
// the proof's arguments, and take its call id as an idempotency key.
//
// With nil approvers, names are taken as claimed. A refusal is an [*Error]. Any
// other error is a fault, such as a keys file that cannot be read.
func (t *Tool) Verify(ctx context.Context, approvers *approval.Approvers, namespace string, proof protocol.Proof) (approvedBy []string, err error) {
	if proof.Tool != t.spec.Name {
		return nil, Errorf("the proof is for the tool %.64q", proof.Tool)
	}
	call := approval.Call{Arguments: proof.Arguments, Context: proof.Context, RequestedBy: proof.RequestedBy, Private: proof.PrivateData}
	if t.policy.Rules != nil {
		// Check refuses repeated keys, with which a rule and the tool could read different values.
		arguments, err := t.Check(string(proof.Arguments))
		if err != nil {
			return nil, &Error{Message: err.Error()}
		}
		call.Arguments = arguments.JSON
	}
	verdict, _ := t.Judge(ctx, call) // A rule that fails denies.
	if verdict.Action == approval.Deny {
		return nil, cmp.Or(ctx.Err(), Errorf("a rule denies it. %s", verdict.Reason))
	}
	tally := quorum.Tally{Approvers: approvers, Statement: proof.Statement(namespace), Needs: []protocol.Need{verdict.Need}}
	if verdict.Need.Quorum <= 1 {
		tally.MaxRemember = t.policy.MaxRemember
	}
	if len(proof.Grants) > maxGrants {
		return nil, Errorf("it has more than %d grants", maxGrants)
	}
	switch refused, err := tally.AddAll(proof.Grants); {
	case err != nil:
		return nil, fmt.Errorf("checking a grant: %w", err)
	case verdict.Action == approval.Allow || tally.Met():
		return tally.Names(), nil
	case refused != "" && !verdict.Need.ExcludeRequester: // That refusal would tell the model who the requester is.
		return nil, Errorf("it requires approval, and a grant does not count: %v", refused)
	}
	return nil, Errorf("it requires approval by %s", verdict.Need)
}
