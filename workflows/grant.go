package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// grant counts a grant, and lets the call run if that was the last one needed.
// It works on a copy until every check has passed, so a refused grant spends nothing.
func (r *run) grant(ctx workflow.Context, c *call, d protocol.Decision) error {
	wait, next := waited(ctx, c), *c
	if len(d.Arguments) > 0 {
		if err := r.applyEdit(ctx, &next, d.Arguments); err != nil {
			return r.refuseGrant(ctx, c, fmt.Errorf("the edit of call %s is refused: %w", c.ID, err))
		}
	}
	met, err := r.countGrant(ctx, c, &next, d)
	if err != nil {
		return r.refuseGrant(ctx, c, fmt.Errorf("the grant of call %s does not count: %w", c.ID, err))
	}
	d.Arguments = json.RawMessage(next.Edited)
	event := protocol.Event{Decision: &d, EditedEarlier: c.Edited != "" && c.Edited == next.Edited}
	c.Edited, c.Plan, c.Grants, c.Refused = next.Edited, next.Plan, next.Grants, ""
	if !met {
		event.Kind = protocol.EventGranted
		r.noteDecision(ctx, c, " in part", event)
		return nil
	}
	r.recordEndOfWait(ctx, c, event)
	r.Approved.Workspace = cmp.Or(c.Plan.Review.Workspace(), r.Approved.Workspace)
	r.release(c)
	c.Remark = r.say.Approved.with("{who}", r.whoGranted(c), "{wait}", wait)
	if c.Edited != "" {
		shown := text.ClipJSON(c.Edited, min(r.resultShare()/2, 16<<10))
		if shown != c.Edited {
			shown += r.say.CutShort.with()
		}
		c.Remark += r.say.Edited.with("{arguments}", shown)
	}
	r.remember(ctx, c)
	return nil
}

// release makes a granted call ready to run.
func (r *run) release(c *call) {
	c.Phase, c.Approved = phaseReady, true
	if shown := c.Plan.Review.Workspace(); shown != "" {
		c.Plan.Review.Files = &protocol.FileView{Workspace: shown} // Nobody needs the view any more.
	}
}

// countGrant adds d to the grants of next, which is c with d's edit, and reports
// whether they are enough.
func (r *run) countGrant(ctx workflow.Context, c, next *call, d protocol.Decision) (met bool, err error) {
	gate, grant := next.Plan.Gate, protocol.GrantRecord{By: d.By, Remember: d.Remember}
	if err := checkRemember(gate, d.Remember); err != nil {
		return false, err
	}
	if len(gate.Needs) == 0 {
		next.Grants = []protocol.GrantRecord{grant}
		return true, nil
	}
	if gate.Signed {
		grant.Signature = d.Signature
	}
	check := wire.GrantCheck{Statement: r.statement(next), Needs: gate.Needs, Signed: gate.Signed, Earlier: next.Grants, Grant: grant}
	// An edit can bring in files whose digest its author could not have signed.
	unseenFiles := gate.Signed && check.Statement.Workspace != c.Plan.Review.Workspace()
	if unseenFiles {
		check.Statement.Workspace = c.Plan.Review.Workspace()
	}
	if next.Edited != c.Edited {
		check.Editors = c.Plan.Gate.Needs
	}
	var checked wire.CheckedGrant
	switch err := r.startActivity(withCheckOptions(r.work, "check a grant of "+c.ID), wire.ActivityCheckGrant, check).Get(ctx, &checked); {
	case err != nil:
		return false, errUnchecked
	case checked.Refused != "":
		return false, errors.New(checked.Refused)
	case r.finished:
		return false, errors.New("the run has ended")
	case unseenFiles:
		return false, nil // The edit stands, and waits for a grant that has seen its files.
	}
	next.Grants = slices.DeleteFunc(slices.Clone(next.Grants), func(g protocol.GrantRecord) bool {
		return g.By == grant.By || !slices.Contains(checked.Counted, g.By)
	})
	next.Grants = append(next.Grants, grant)
	// A call has its grants or its result, never both, so they take the same room in the state.
	if room := wire.MaxStepResultBytes / len(r.Calls); wire.Size(next.Grants) > room {
		return false, fmt.Errorf("its signatures are limited to %d bytes in a step of %d calls; use a smaller key, such as Ed25519", room, len(r.Calls))
	}
	return checked.Met, nil
}

// refuseGrant keeps the reason where its sender will look, since a signal has no reply.
func (r *run) refuseGrant(ctx workflow.Context, c *call, why error) error {
	c.Refused = text.ClipJSON(text.Line(why.Error(), 400), 512)
	r.recordRefusal(ctx, c.ID, c.Refused)
	return why
}

// proof is what a tool's worker needs to check a call for itself.
func (r *run) proof(c *call) protocol.Proof {
	return protocol.Proof{
		WorkflowID:  r.WorkflowID,
		CallID:      c.ID,
		Tool:        r.name(c),
		Arguments:   r.arguments(c),
		Context:     r.Input.Context,
		RequestedBy: r.Input.RequestedBy,
		PrivateData: c.PrivateData,
		Workspace:   c.Plan.Review.Workspace(),
		Grants:      c.Grants,
	}
}

func (r *run) statement(c *call) protocol.Statement {
	return r.proof(c).Statement(r.Settings.Namespace)
}

func (r *run) whoGranted(c *call) string {
	var names []string
	for _, grant := range c.Grants {
		names = append(names, r.who(grant.By))
	}
	return strings.Join(names, ", ")
}
