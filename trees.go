package toolloop

import (
	"fmt"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/toolloop/toolloop/internal/wire"
)

// treeTracker follows the digest of a run's workspace through one execution's
// history, as the workflow did.
type treeTracker struct {
	converter converter.DataConverter
	digest    string
	// writers holds the ids of the events that scheduled activities which can
	// change the workspace. Nobody else's result may name the run's files.
	writers map[int64]bool
}

func (c *Client) newTreeTracker() *treeTracker {
	return &treeTracker{converter: c.converter, writers: map[int64]bool{}}
}

func (t *treeTracker) advance(event *history.HistoryEvent) error {
	var payloads []*common.Payload
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		if started := event.GetWorkflowExecutionStartedEventAttributes(); predecessor(started) != "" {
			payloads = started.GetInput().GetPayloads()[1:] // the carried state
		}
	case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		scheduled := event.GetActivityTaskScheduledEventAttributes()
		switch name := wire.WithoutAgent(scheduled.GetActivityType().GetName()); name {
		case wire.ActivityPrepare, wire.ActivityAttach, wire.ActivityModel, wire.ActivityCompact, wire.ActivityMerge:
			t.writers[event.GetEventId()] = true
		default:
			t.writers[event.GetEventId()] = wire.RunsOwnTool(name, scheduled.GetActivityId())
		}
	case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		if completed := event.GetActivityTaskCompletedEventAttributes(); t.writers[completed.GetScheduledEventId()] {
			payloads = completed.GetResult().GetPayloads()
		}
	}
	if len(payloads) == 0 {
		return nil
	}
	// Each of these payloads leaves the key out unless the workspace has changed.
	var changed struct {
		Workspace *string       `json:"workspace"`
		Attached  wire.Attached `json:"attached"`
	}
	if err := t.converter.FromPayload(payloads[0], &changed); err != nil {
		return unreadable(event, err)
	}
	if changed.Workspace != nil {
		t.digest = *changed.Workspace
	} else if changed.Attached.Workspace != "" {
		t.digest = changed.Attached.Workspace
	}
	return nil
}

func unreadable(event *history.HistoryEvent, err error) error {
	return fmt.Errorf("event %d cannot be read; does the run use a data converter of its own? %w", event.GetEventId(), err)
}
