package toolloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/toolloop/toolloop/protocol"
)

const (
	lastOfChain = "ExecutionStatus != 'ContinuedAsNew'"
	maxPageSize = 1000
)

// Run is what the server knows of a run without asking a worker.
type Run struct {
	ID        string `json:"id"`
	TaskQueue string `json:"task_queue"`
	// Status is Temporal's: running, completed, failed, canceled, terminated or timedout.
	Status string `json:"status"`
	// StartedAt is when the latest execution in the chain began.
	StartedAt time.Time `json:"started_at"`
	protocol.Summary
	// Context is the input's.
	Context map[string]string `json:"context,omitempty"`
}

func (r Run) awaits(callID string) bool {
	return slices.ContainsFunc(r.Waiting, func(call protocol.Waiting) bool { return call.CallID == callID })
}

// Describe returns one run.
func (c *Client) Describe(ctx context.Context, id string) (Run, error) {
	info, err := c.latest(ctx, id)
	if err != nil {
		return Run{}, err
	}
	return c.runOf(ctx, info), nil
}

// latest describes the newest execution with an id, unless it is another workflow's.
func (c *Client) latest(ctx context.Context, id string) (*workflow.WorkflowExecutionInfo, error) {
	described, err := c.describe(ctx, id, "")
	if err != nil {
		return nil, err
	}
	info := described.GetWorkflowExecutionInfo()
	if name := info.GetType().GetName(); name != protocol.Workflow {
		return nil, fmt.Errorf("workflow %q is a %q, %w", id, name, ErrNotARun)
	}
	return info, nil
}

func (c *Client) describe(ctx context.Context, id, runID string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	//nolint:staticcheck // Its successor reads the search attributes without checking that a run has any.
	return c.temporal.DescribeWorkflowExecution(ctx, id, runID)
}

// List yields the namespace's runs, the open ones first and then the newest.
func (c *Client) List(ctx context.Context) iter.Seq2[Run, error] { return c.ListWhere(ctx, Filter{}) }

// ListWhere is [Client.List] for the runs that match a filter.
func (c *Client) ListWhere(ctx context.Context, filter Filter) iter.Seq2[Run, error] {
	return c.list(ctx, lastOfChain, filter)
}

// ListPage is one page of [Client.ListWhere], of 1 to 1,000 runs at most. The token is nil for
// the first page, and next is empty after the last. A page before that may be short, or empty.
func (c *Client) ListPage(ctx context.Context, filter Filter, size int, token []byte) (runs []Run, next []byte, err error) {
	if size < 1 || size > maxPageSize {
		return nil, nil, fmt.Errorf("a page has 1 to %d runs, not %d", maxPageSize, size)
	}
	return c.page(ctx, lastOfChain, filter, size, token)
}

// Request is a call that waits, and the run that it belongs to.
type Request struct {
	ID   string `json:"id"`
	Task string `json:"task"`
	protocol.Waiting
}

// Inbox returns every waiting call and question in the namespace, oldest first. It reads
// memos and queries no run, so it may lag by a moment. A child's call is listed
// once, under the topmost run that shows it.
func (c *Client) Inbox(ctx context.Context) ([]Request, error) { return c.InboxWhere(ctx, Filter{}) }

// InboxWhere is [Client.Inbox] for the runs that match a filter.
func (c *Client) InboxWhere(ctx context.Context, filter Filter) ([]Request, error) {
	const open = "ExecutionStatus = 'Running'"
	// A run that began to wait before the namespace had the attribute has no value for it.
	waiting := fmt.Sprintf("%s AND (%[2]s IN ('%s', '%s') OR %[2]s IS NULL)", open, protocol.SearchAttribute, protocol.StateWaiting, protocol.StateAsking)
	requests, err := c.inbox(ctx, waiting, filter)
	var noAttribute *serviceerror.InvalidArgument
	if errors.As(err, &noAttribute) {
		requests, err = c.inbox(ctx, open, filter)
	}
	slices.SortStableFunc(requests, func(a, b Request) int {
		return cmp.Or(a.RequestedAt.Compare(b.RequestedAt), strings.Compare(a.ID, b.ID))
	})
	return requests, err
}

func (c *Client) inbox(ctx context.Context, condition string, filter Filter) ([]Request, error) {
	requests := []Request{}
	for run, err := range c.list(ctx, condition, filter) {
		if err != nil {
			return nil, err
		}
		for _, call := range run.Waiting {
			requests = append(requests, Request{ID: run.ID, Task: run.Task, Waiting: call})
		}
	}
	return topmost(requests), nil
}

// topmost drops the requests that an ancestor lists too. A child's id is PARENT/CALL_ID.
func topmost(requests []Request) []Request {
	type listing struct{ run, call string }
	listed := map[listing]bool{}
	for _, r := range requests {
		listed[listing{r.ID, r.CallID}] = true
	}
	return slices.DeleteFunc(requests, func(r Request) bool {
		for i, c := range r.ID {
			if c == '/' && listed[listing{r.ID[:i], r.CallID}] {
				return true
			}
		}
		return false
	})
}

func (c *Client) list(ctx context.Context, condition string, filter Filter) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		var token []byte
		for {
			runs, next, err := c.page(ctx, condition, filter, maxPageSize, token)
			if err != nil {
				yield(Run{}, err)
				return
			}
			for _, run := range runs {
				if !yield(run, nil) {
					return
				}
			}
			if token = next; len(token) == 0 {
				return
			}
		}
	}
}

func (c *Client) page(ctx context.Context, condition string, filter Filter, size int, token []byte) (runs []Run, next []byte, err error) {
	query, err := filter.query(fmt.Sprintf("WorkflowType = '%s' AND %s", protocol.Workflow, condition))
	if err != nil {
		return nil, nil, err
	}
	page, err := c.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: int32(size), NextPageToken: token})
	for _, info := range page.GetExecutions() {
		if run := c.runOf(ctx, info); filter.matches(run) {
			runs = append(runs, run)
		}
	}
	return runs, page.GetNextPageToken(), err
}

// unreadableTask stands in for the task of a run whose memo cannot be decoded.
const unreadableTask = "(unreadable without the run's data converter)"

func (c *Client) runOf(ctx context.Context, info *workflow.WorkflowExecutionInfo) Run {
	payloads := c.payloadsOf(info.GetExecution().GetWorkflowId())
	run := Run{
		ID:        info.GetExecution().GetWorkflowId(),
		TaskQueue: info.GetTaskQueue(),
		Status:    strings.ToLower(info.GetStatus().String()),
		StartedAt: info.GetStartTime().AsTime(),
		Summary:   payloads.summaryIn(ctx, info.GetMemo()),
	}
	if payload := info.GetMemo().GetFields()[protocol.ContextMemoKey]; payload != nil && payloads.read(ctx, &run.Context, payload) != nil {
		run.Task = unreadableTask
	}
	// A run that was terminated had no chance to say so.
	if info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		run.State, run.Waiting = protocol.StateFinished, nil
	}
	return run
}

func (r payloadReader) summaryIn(ctx context.Context, memo *common.Memo) protocol.Summary {
	summary := protocol.Summary{State: protocol.StateRunning}
	if payload := memo.GetFields()[protocol.MemoKey]; payload != nil && r.read(ctx, &summary, payload) != nil {
		summary.Task = unreadableTask
	}
	return summary
}
