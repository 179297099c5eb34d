package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Target is an activity or a workflow that a team already has, in any language.
// Set one of the two names, and its queue in [Policy.TaskQueue].
type Target struct {
	Activity string
	Workflow string
	// Positional lists all of the schema's properties, to pass as separate arguments
	// in this order. By default the target gets one argument, the whole object.
	Positional []string
	// WithProof passes a protocol.Proof as one more argument. The workflow calls the
	// target directly, so no Toolloop worker checks the grants first. With the proof the
	// target can check them itself: see [Tool.Verify].
	WithProof bool
	// WithContext passes the run's context, an object of strings, as the last argument.
	WithContext bool
}

// Existing offers a target as a tool. Its result is capped and guarded before
// the model sees it, but stays raw in the history.
func Existing(name, description string, schema json.RawMessage, target Target, policy Policy) *Tool {
	t := define(name, description, schema, policy)
	t.target = &target
	if t.err == nil {
		t.err = t.validateTarget()
	}
	return t
}

func (t *Tool) validateTarget() error {
	switch {
	case (t.target.Activity == "") == (t.target.Workflow == ""):
		return errors.New("name either an activity or a workflow")
	case t.target.Workflow != "" && t.policy.QueueTimeout != 0:
		return errors.New("queue_timeout has no effect on a workflow; its timeout includes the wait for a worker")
	case len(t.target.Positional) == 0:
		return nil
	}
	properties := t.schema.Schema().Properties
	for _, name := range t.target.Positional {
		if properties[name] == nil {
			return fmt.Errorf("positional argument %q is not in the schema", name)
		}
	}
	// An approver would see an argument, such as dry_run, that the target never gets.
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !slices.Contains(t.target.Positional, name) {
			return fmt.Errorf("the schema's property %q is not among the positional arguments", name)
		}
	}
	return nil
}

// checkPositional refuses an argument that an open schema lets in and that has
// no position to be passed at.
func (t *Tool) checkPositional(fields map[string]json.RawMessage) error {
	if t.target == nil || len(t.target.Positional) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(t.target.Positional, name) {
			return fmt.Errorf("there is no argument %.60q", name)
		}
	}
	return nil
}
