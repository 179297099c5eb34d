package tool

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Approval says when a call waits for a person.
type Approval string

// The approval rules.
const (
	Never  Approval = "never"
	Always Approval = "always"
	// AfterPrivateData suits a tool that sends data out: it runs freely until the
	// run has read something private, and waits from then on.
	AfterPrivateData Approval = "after_private_data"
)

// Policy says how the workflow runs a tool. The zero value needs no approval
// and gives one attempt of one minute, on the workflow's own task queue.
type Policy struct {
	Approval Approval
	// ApprovalTimeout is how long a call may wait. A run can only shorten it.
	ApprovalTimeout time.Duration
	// RequireBy refuses a decision that names nobody.
	RequireBy bool
	// Private marks what the tool returns as private, for [AfterPrivateData].
	Private bool

	// Timeout bounds one attempt. For a workflow it bounds all attempts, and the
	// default is an hour.
	Timeout time.Duration
	// Repeatable says that running a call twice does no harm, and makes three
	// attempts the default.
	Repeatable bool
	// Attempts bounds the tries. More than one implies Repeatable.
	Attempts int

	TaskQueue string
	// QueueTimeout is how long a call waits for a worker on TaskQueue before the
	// model is told that it did not run. The default is five minutes.
	QueueTimeout time.Duration
}

const maxAttempts = 100

func (p Policy) validate() error {
	switch {
	case p.Approval != "" && p.Approval != Never && p.Approval != Always && p.Approval != AfterPrivateData:
		return fmt.Errorf("approval is %q, not %s, %s or %s", p.Approval, Always, Never, AfterPrivateData)
	case cmp.Or(p.Approval, Never) == Never && (p.RequireBy || p.ApprovalTimeout != 0):
		return errors.New("require_by and approval_timeout have no effect on a tool that needs no approval")
	case p.Timeout < 0 || p.ApprovalTimeout < 0 || p.QueueTimeout < 0:
		return errors.New("a timeout cannot be negative")
	case p.Attempts < 0 || p.Attempts > maxAttempts:
		return fmt.Errorf("attempts must be from 1 to %d", maxAttempts)
	case p.QueueTimeout != 0 && p.TaskQueue == "":
		return errors.New("queue_timeout has no effect without task_queue")
	}
	return nil
}

func (p Policy) withDefaults(target *Target) Policy {
	p.Approval = cmp.Or(p.Approval, Never)
	if target != nil && target.Workflow != "" {
		p.Timeout = cmp.Or(p.Timeout, time.Hour)
	}
	p.Timeout = cmp.Or(p.Timeout, time.Minute)
	if p.Repeatable = p.Repeatable || p.Attempts > 1; p.Repeatable {
		p.Attempts = cmp.Or(p.Attempts, 3)
	}
	p.Attempts = cmp.Or(p.Attempts, 1)
	if p.TaskQueue != "" {
		p.QueueTimeout = cmp.Or(p.QueueTimeout, 5*time.Minute)
	}
	return p
}
