package workspace

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

// resetToAfter goes back to the moment at which a tool's result had just arrived.
func (s *site) resetToAfter(tool string) {
	events := s.temporal.GetWorkflowHistory(s.t.Context(), runID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for scheduled, completed := false, false; ; {
		require.True(s.t, events.HasNext())
		event, err := events.Next()
		require.NoError(s.t, err)
		scheduled = scheduled || event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == tool
		completed = completed || scheduled && event.GetEventType() == enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED
		if completed && event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			_, err := s.temporal.ResetWorkflowExecution(s.t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
				Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: runID}, WorkflowTaskFinishEventId: event.GetEventId(), RequestId: "reset",
			})
			require.NoError(s.t, err)
			return
		}
	}
}

func TestFilesBelongToOneRunAndOneMoment(t *testing.T) {
	root := t.TempDir()
	rig.WriteFile(t, root, "data", "shown\n")
	s := start(t, fmt.Sprintf("files: {root: %q}", root),
		llmtest.Call("read_file", arguments{"path": "log"}),
		llmtest.Call("write_file", arguments{"path": "log", "content": "written\n"}),
		shell("cat data >> log", "data"),
	)
	first := s.awaitApproval()
	rig.WriteFile(t, root, "data", "changed\n")
	s.approveOnAnotherWorker()
	s.finish()
	assert.Equal(t, "written\nshown\n", s.starter("get", runID, "log"), "a program runs with the files that were shown")

	s.resetToAfter("write_file")
	s.replaceWorker()
	second := s.awaitApproval()
	assert.Equal(t, "written\n", s.starter("get", runID, "log"), "a reset goes back with the files")
	assert.Equal(t, first.Arguments, second.Arguments)
	assert.ErrorContains(t, s.runs.Approve(t.Context(), runID, protocol.Grant{CallID: first.CallID}), "no call", "a grant does not fit other files")

	_, err := s.runs.Start(t.Context(), "other", protocol.Input{Task: "Work on the files.", Unattended: true})
	require.NoError(t, err)
	_, err = s.runs.Result(t.Context(), "other")
	require.NoError(t, err)
	assert.Contains(t, s.results()[0], "no such file", "another run does not see them")
}
