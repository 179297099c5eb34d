package chaos

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// audit judges one run by its history. It takes decisions from the signals and
// updates as the server recorded them, not from what the workflow made of them.
type audit struct {
	calls    map[string]*callRecord
	figures  *tally
	result   *protocol.Result
	problems []string
}

type callRecord struct {
	shown json.RawMessage
	// first is the first decision that arrived, and applied the one on record.
	first, applied *protocol.Decision
	scheduled      int
}

// judge returns all that is wrong with a run.
func judge(events []*history.HistoryEvent, answer string, accepted map[string]protocol.Decision, figures *tally) []string {
	a := audit{calls: map[string]*callRecord{}, figures: figures}
	for _, event := range events {
		if err := a.read(event); err != nil {
			a.report("event %d: %v", event.GetEventId(), err)
		}
	}
	if a.result == nil {
		a.report("the run did not complete: %v", events[len(events)-1])
	} else if a.result.Stop != protocol.StopDone || a.result.Text != answer {
		a.report("wrong answer: %s %q, not %q", a.result.Stop, a.result.Text, answer)
	}
	for id, sent := range accepted {
		switch c := a.call(id); {
		case c.applied == nil || c.applied.Verdict != sent.Verdict || c.applied.By != sent.By || !sameJSON(c.applied.Arguments, sent.Arguments):
			a.report("the accepted decision on %s was lost", id)
		case sent.Verdict == protocol.Granted && c.scheduled == 0:
			a.report("%s was granted and never scheduled", id)
		}
	}
	return a.problems
}

func (a *audit) report(format string, args ...any) {
	a.problems = append(a.problems, fmt.Sprintf(format, args...))
}

func (a *audit) call(id string) *callRecord {
	if a.calls[id] == nil {
		a.calls[id] = &callRecord{}
	}
	return a.calls[id]
}

func (a *audit) read(event *history.HistoryEvent) error {
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		signal := event.GetWorkflowExecutionSignaledEventAttributes()
		if verdict, ok := strings.CutPrefix(signal.GetSignalName(), "approval."); ok {
			decision, err := decode[protocol.Decision](signal.GetInput())
			decision.Verdict = protocol.Verdict(verdict)
			a.arrive(decision)
			return err
		}
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_ACCEPTED:
		decision, err := decode[protocol.Decision](event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest().GetInput().GetArgs())
		a.arrive(decision)
		return err
	case enums.EVENT_TYPE_MARKER_RECORDED:
		if marker := event.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "SideEffect" {
			recorded, err := decode[protocol.Event](marker.GetDetails()["data"])
			a.note(recorded)
			return err
		}
	case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		return a.schedule(event.GetActivityTaskScheduledEventAttributes())
	case enums.EVENT_TYPE_WORKFLOW_TASK_FAILED:
		switch failed := event.GetWorkflowTaskFailedEventAttributes(); failed.GetCause() {
		case enums.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR, enums.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE:
			a.report("the workflow broke: %s", failed.GetFailure().GetMessage())
		}
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW:
		a.figures.add(figureHandOvers)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		result, err := decode[protocol.Result](event.GetWorkflowExecutionCompletedEventAttributes().GetResult())
		a.result = &result
		return err
	}
	return nil
}

func (a *audit) arrive(decision protocol.Decision) {
	if c := a.call(decision.CallID); c.first == nil {
		c.first = &decision
	} else if c.first.Verdict != decision.Verdict {
		a.figures.add("decisions that came second")
	}
}

func (a *audit) note(event protocol.Event) {
	switch c := a.call(event.CallID); event.Kind {
	case protocol.EventRequested:
		c.shown = event.Arguments
	case protocol.EventDecided:
		if c.applied != nil {
			a.report("%s was decided twice", event.CallID)
		}
		c.applied = event.Decision
	case protocol.EventStalled:
		a.figures.add("stalls")
	case protocol.EventResult:
		if !strings.Contains(string(event.Result), "denied this call") {
			a.figures.add(fmt.Sprintf("told to the model: %s %s", event.Tool, event.Result))
		}
	}
}

func (a *audit) schedule(activity *history.ActivityTaskScheduledEventAttributes) error {
	tool, id := activity.GetActivityType().GetName(), activity.GetActivityId()
	a.figures.add("activities: " + tool)
	if !gated(tool) {
		return nil
	}
	input, err := decode[wire.ToolInput](activity.GetInput())
	switch c := a.call(id); {
	case c.first == nil:
		a.report("%s %s was scheduled before its grant", tool, id)
	case c.first.Verdict != protocol.Granted:
		a.report("%s %s was scheduled after its denial", tool, id)
	case c.first.Arguments != nil && !sameJSON(input.Arguments, c.first.Arguments), c.first.Arguments == nil && !sameJSON(input.Arguments, c.shown):
		a.report("%s %s was scheduled with arguments that nobody approved", tool, id)
	case c.scheduled > 0:
		a.report("%s %s was scheduled twice", tool, id)
	case tool == toolAppend && activity.GetRetryPolicy().GetMaximumAttempts() != 1:
		a.report("%s %s has a side effect, and may be retried", tool, id)
	}
	a.call(id).scheduled++
	return err
}

// judgeEffect returns what is wrong with the file that a job appends to.
func judgeEffect(j job, content string) (problem string) {
	switch lines := strings.Count(content, "\n"); {
	case j.verdict == protocol.Denied && content == "":
		return ""
	case j.verdict == protocol.Denied:
		return "it was denied, and ran"
	case lines != 1:
		return fmt.Sprintf("it ran %d times", lines)
	case !strings.HasPrefix(content, "value="+j.outcome()+" "):
		return "it wrote " + content
	}
	return ""
}

// sameJSON counts two absent values as the same.
func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return (json.Unmarshal(a, &x) == nil) == (json.Unmarshal(b, &y) == nil) && reflect.DeepEqual(x, y)
}
