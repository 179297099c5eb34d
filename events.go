package toolloop

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// narrator turns one execution's history into events.
type narrator struct {
	converter converter.DataConverter
	// open holds, by the id of the event that scheduled it, the event that each
	// running activity will end in.
	open map[int64]protocol.Event
	// thinking is the model call in progress, if there is one.
	thinking *liveReply
}

func (c *Client) newNarrator() *narrator {
	return &narrator{converter: c.converter, open: map[int64]protocol.Event{}}
}

// tell returns an event with no Kind for history that means nothing to a reader.
func (n *narrator) tell(h *history.HistoryEvent) (event protocol.Event, err error) {
	switch h.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		event = n.started(h.GetWorkflowExecutionStartedEventAttributes())
	case enums.EVENT_TYPE_MARKER_RECORDED:
		// The workflow's only side effect is to record an event.
		if marker := h.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "SideEffect" {
			var recorded protocol.Event
			if n.converter.FromPayloads(marker.GetDetails()["data"], &recorded) == nil {
				event = recorded
			}
		}
	case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		event, err = n.scheduled(h.GetEventId(), h.GetActivityTaskScheduledEventAttributes())
	case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		completed := h.GetActivityTaskCompletedEventAttributes()
		event, err = n.completed(n.close(completed.GetScheduledEventId()), completed.GetResult())
	case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		n.close(h.GetActivityTaskFailedEventAttributes().GetScheduledEventId())
	case enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		n.close(h.GetActivityTaskTimedOutEventAttributes().GetScheduledEventId())
	}
	if err != nil {
		return event, fmt.Errorf("event %d cannot be read; does the run use a data converter of its own? %w", h.GetEventId(), err)
	}
	event.Time = h.GetEventTime().AsTime()
	event.Arguments, event.Result = plain(event.Arguments), plain(event.Result)
	return event, nil
}

func plain(raw json.RawMessage) json.RawMessage {
	if raw == nil {
		return nil
	}
	return json.RawMessage(wire.PlainJSON(raw))
}

func (n *narrator) started(started *history.WorkflowExecutionStartedEventAttributes) protocol.Event {
	var input protocol.Input
	// An input that does not decode fails the run, which says why.
	if predecessor(started) != "" || n.converter.FromPayloads(started.GetInput(), &input) != nil {
		return protocol.Event{}
	}
	return protocol.Event{Kind: protocol.EventTask, Text: input.Task}
}

// predecessor is the execution that handed over to this one. A retry or a cron
// run names its forerunner too, but carries no state from it.
func predecessor(started *history.WorkflowExecutionStartedEventAttributes) string {
	if len(started.GetInput().GetPayloads()) < 2 {
		return ""
	}
	return started.GetContinuedExecutionRunId()
}

func (n *narrator) scheduled(id int64, activity *history.ActivityTaskScheduledEventAttributes) (protocol.Event, error) {
	name, callID := activity.GetActivityType().GetName(), activity.GetActivityId()
	switch {
	case name == wire.ActivityModel:
		var input wire.ModelInput
		err := n.converter.FromPayloads(activity.GetInput(), &input)
		n.open[id] = protocol.Event{Kind: protocol.EventReply, Step: input.Step}
		n.thinking = &liveReply{activityID: activity.GetActivityId(), step: input.Step, attempt: 1}
		return protocol.Event{}, err
	case name == wire.ActivityCompact:
		n.open[id] = protocol.Event{Kind: protocol.EventCompacted}
	case name == wire.ActivityScreenResult:
		var input wire.ForeignResult
		err := n.converter.FromPayloads(activity.GetInput(), &input)
		n.open[id] = protocol.Event{Kind: protocol.EventResult, CallID: callID, Tool: input.Tool}
		return protocol.Event{}, err
	case strings.Contains(name, "."), strings.Contains(callID, "/"):
		// Housekeeping, or someone else's activity, whose call the workflow records.
	default:
		var input wire.ToolInput
		err := n.converter.FromPayloads(activity.GetInput(), &input)
		n.open[id] = protocol.Event{Kind: protocol.EventResult, CallID: callID, Tool: name}
		return protocol.Event{Kind: protocol.EventCall, CallID: callID, Tool: name, Arguments: input.Arguments}, err
	}
	return protocol.Event{}, nil
}

func (n *narrator) close(scheduledID int64) protocol.Event {
	event := n.open[scheduledID]
	delete(n.open, scheduledID)
	if event.Kind == protocol.EventReply {
		n.thinking = nil
	}
	return event
}

func (n *narrator) completed(event protocol.Event, result *common.Payloads) (_ protocol.Event, err error) {
	switch event.Kind {
	case protocol.EventReply:
		var turn wire.Turn
		err = n.converter.FromPayloads(result, &turn)
		event.Text = turn.Message.Text
	case protocol.EventCompacted:
		var compacted wire.Compacted
		err = n.converter.FromPayloads(result, &compacted)
		event.Text = compacted.Summary
	case protocol.EventResult:
		var output wire.ToolOutput
		err = n.converter.FromPayloads(result, &output)
		event.Result, event.Failed = output.Result, output.Failed
	}
	return event, err
}
