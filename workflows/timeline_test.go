package workflows_test

import (
	"context"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/sdk/v1"
	"go.temporal.io/sdk/converter"

	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

func TestTheTimelineTellsCallsApart(t *testing.T) {
	crash := tool.New("crash", "", func(context.Context, struct{}) (string, error) { return "", tool.Errorf("exit 1") }, tool.Policy{})
	model := calling(gated("a"), gated("b"), free("same"), free("same"), llmtest.Call("crash", "{}"))
	l := startLive(t, &steady, worker.Options{Model: model, Tools: []*tool.Tool{crash}}, protocol.Input{})
	pending := l.awaitPending(2)
	edited, denied := pending[0].CallID, pending[1].CallID
	l.signal(protocol.SignalGranted, protocol.Grant{CallID: edited, By: "ana", Arguments: raw(`{"code":"c"}`)})
	l.signal(protocol.SignalDenied, denied)
	l.result()

	var lines []string
	for _, event := range l.history("") {
		var line string
		if summary := event.GetUserMetadata().GetSummary(); summary != nil {
			require.NoError(t, converter.GetDefaultDataConverter().FromPayload(summary, &line))
			assert.NotContains(t, lines, line)
			lines = append(lines, line)
		}
	}
	assert.Subset(t, lines, []string{"gated " + edited + " granted with an edit by `ana`", "`c` edited " + edited, "gated " + denied + " did not run: denied"})
	assert.Regexp(t, `crash \w+ failed`, lines)
}

func TestTheOfferedPayloadAsksForAName(t *testing.T) {
	l := startLive(t, &steady, worker.Options{Model: calling(gated("x"))}, protocol.Input{})
	l.awaitPending(1)
	value, err := l.temporal.QueryWorkflow(t.Context(), l.id, "", "__temporal_workflow_metadata")
	require.NoError(t, err)
	var metadata sdk.WorkflowMetadata
	require.NoError(t, value.Get(&metadata))

	l.signal(protocol.SignalGranted, raw(regexp.MustCompile(`(?m)^\{"call_id".*`).FindString(metadata.GetCurrentDetails())))
	status := l.awaitStatus("it is dealt with", func(s protocol.Status) bool { return s.IgnoredCount > 0 || s.State != protocol.StateWaiting })
	assert.Contains(t, fmt.Sprint(status.Ignored), "put your own name")
	assert.Empty(t, l.all())
}
