package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
)

// applyEdit has a worker validate and judge the new arguments, which is not deterministic.
func (r *run) applyEdit(ctx workflow.Context, c *call, arguments json.RawMessage) error {
	var checked wire.CheckedEdit
	edit := wire.Edit{Tool: r.name(c), Arguments: arguments, MaxViewBytes: r.viewShare()}
	switch err := r.startCallActivity(withCheckOptions(r.work, "check the edit of "+c.ID), c, wire.ActivityCheckEdit, edit).Get(ctx, &checked); {
	case err != nil:
		return errUnchecked
	case checked.Plan.Rejected != "":
		return errors.New(checked.Plan.Rejected)
	case r.finished:
		return errors.New("the run has ended")
	case checked.Arguments == string(r.arguments(c)):
		return nil
	case checked.Plan.Access != c.Plan.Access:
		return errors.New("it changes whether the call uses the workspace; deny the call, and give that as the reason")
	}
	before := c.Plan.Gate
	checked.Plan.Tool = c.Plan.Tool
	if c.Edited, c.Plan, c.Grants = checked.Arguments, checked.Plan, nil; c.Edited == r.unedited(c) {
		c.Edited = ""
	}
	c.Plan.Gate = stricter(before, c.Plan.Gate)
	size := wire.Size(c.Edited)
	for _, other := range r.Calls {
		if other.Position != c.Position {
			size += wire.Size(other.Edited)
		}
	}
	if size > wire.MaxStepEditBytes {
		return fmt.Errorf("the edits of one step are limited to %d bytes", wire.MaxStepEditBytes)
	}
	if r.needsReview(c.Plan) {
		review, err := r.review(ctx, c)
		if err != nil || r.finished {
			return errUnchecked
		}
		c.Plan.Review, c.Plan.NeedsReview = review, false
	}
	if c.Plan.Review.Rejected != "" {
		return errors.New(c.Plan.Review.Rejected)
	}
	return nil
}

var errUnchecked = errors.New("it could not be checked; send it again")

// stricter returns a gate with the requirements of both, so that an edit can never make a
// call easier to approve.
func stricter(before, after *wire.Gate) *wire.Gate {
	gate := *before
	if after == nil {
		return &gate
	}
	gate.Needs = slices.Clone(gate.Needs)
	for _, need := range after.Needs {
		if !slices.Contains(gate.Needs, need) {
			gate.Needs = append(gate.Needs, need)
		}
	}
	gate.Signed, gate.RequireBy = gate.Signed || after.Signed, gate.RequireBy || after.RequireBy
	gate.MaxRemember = min(gate.MaxRemember, after.MaxRemember)
	return &gate
}
