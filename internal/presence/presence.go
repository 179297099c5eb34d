// Package presence lets a watcher tell the workers that it is reading a reply,
// in requests that Temporal Cloud does not bill and no history records.
//
// Temporal lists who has lately polled a task queue. A watcher polls a queue that
// never has a task, with the execution's run id as its identity, and workers read that list.
package presence

import (
	"context"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
)

const (
	// Renewal is how often a watcher announces itself.
	Renewal = 3 * time.Second
	// Lease is how long an announcement holds. It outlasts the loss of the next one.
	Lease = 8 * time.Second
	// pollTime is enough for a poll to be listed. Open polls count against a limit that workers share.
	pollTime = time.Second
)

// queue is sticky because a normal one is split into partitions, each with a list of its own.
func queue() *taskqueue.TaskQueue {
	return &taskqueue.TaskQueue{Name: "toolloop:watchers", Kind: enums.TASK_QUEUE_KIND_STICKY, NormalName: "toolloop-watchers"}
}

// Announce says that an execution is being watched. It takes a second, and needs the right to poll.
func Announce(ctx context.Context, service workflowservice.WorkflowServiceClient, namespace, runID string) error {
	// The server refuses a poll with a short deadline, so this one is cancelled instead.
	pollCtx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	defer time.AfterFunc(pollTime, cancel).Stop()
	_, err := service.PollWorkflowTaskQueue(pollCtx, &workflowservice.PollWorkflowTaskQueueRequest{Namespace: namespace, TaskQueue: queue(), Identity: runID})
	if pollCtx.Err() != nil {
		return nil
	}
	return err
}

// List returns, by run id, when each execution was last announced, on the server's clock.
// The server keeps the latest 1,000 of a namespace.
func List(ctx context.Context, service workflowservice.WorkflowServiceClient, namespace string) (map[string]time.Time, error) {
	described, err := service.DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
		Namespace: namespace, TaskQueue: queue(), TaskQueueType: enums.TASK_QUEUE_TYPE_WORKFLOW,
	})
	if err != nil {
		return nil, err
	}
	announced := map[string]time.Time{}
	for _, poller := range described.GetPollers() {
		announced[poller.GetIdentity()] = poller.GetLastAccessTime().AsTime()
	}
	return announced, nil
}
