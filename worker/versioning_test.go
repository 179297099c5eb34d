package worker_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

// version starts the team's worker as one build of its deployment, and makes that current.
// Its tool waits for approval, and answers with the build.
func (m *team) version(build string, byDefault workflow.VersioningBehavior) temporalworker.Worker {
	which := answering("which", tool.Policy{Approval: tool.Always}, func(context.Context) (string, error) { return build, nil })
	model := llmtest.Script(llmtest.Say("", llmtest.Call("which", "")), llmtest.Echo())
	w := m.plugged(worker.Options{Model: model, Tools: []*tool.Tool{which}}, temporalworker.Options{DeploymentOptions: temporalworker.DeploymentOptions{
		UseVersioning:             true,
		Version:                   temporalworker.WorkerDeploymentVersion{DeploymentName: m.queue, BuildID: build},
		DefaultVersioningBehavior: byDefault,
	}})
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context, childID string) (string, error) {
		ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: childID})
		return toolloop.RunChild[string](ctx, protocol.Input{Task: "Do the work."})
	}, workflow.RegisterOptions{Name: "PinnedParent", VersioningBehavior: workflow.VersioningBehaviorPinned})
	m.start(w)
	temporaltest.MakeCurrent(m.t, m.client, m.queue, build, m.queue)
	return w
}

func (m *team) approveAndFinishOn(build string) {
	require.NoError(m.t, m.runs.Approve(m.ctx, m.runID, protocol.Grant{CallID: m.pending().CallID}))
	result, err := m.runs.Result(m.ctx, m.runID)
	require.NoError(m.t, err)
	assert.Contains(m.t, result.Text, `"result":"`+build+`"`)
}

func TestAWaitingRunKeepsNoVersionAlive(t *testing.T) {
	t.Parallel()
	for name, byDefault := range map[string]workflow.VersioningBehavior{
		"on a worker with no default": workflow.VersioningBehaviorUnspecified,
		"on a worker that pins":       workflow.VersioningBehaviorPinned,
	} {
		t.Run(name, func(t *testing.T) {
			m := newTeam(t)
			a := m.version("A", byDefault)
			m.begin()
			m.pending()
			m.version("B", byDefault)
			a.Stop()
			temporaltest.AwaitDrained(t, m.client, m.queue, "A")
			m.approveAndFinishOn("B")
		})
	}
}

// The parent keeps its version, as the team has asked. The run beneath it does not.
func TestTheChildOfAPinnedWorkflowMovesOn(t *testing.T) {
	m := newTeam(t)
	m.version("A", workflow.VersioningBehaviorUnspecified)
	parent, err := m.client.ExecuteWorkflow(m.ctx, client.StartWorkflowOptions{TaskQueue: m.queue}, "PinnedParent", m.runID)
	require.NoError(t, err)
	m.pending()
	m.version("B", workflow.VersioningBehaviorUnspecified)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		drainage := temporaltest.Drainage(m.ctx, c, m.client, m.queue, "A")
		assert.True(c, drainage.LastCheckedTime.After(drainage.LastChangedTime))
		assert.EqualValues(c, client.WorkerDeploymentVersionDrainageStatusDraining, drainage.DrainageStatus)
	}, time.Minute, 100*time.Millisecond)
	m.approveAndFinishOn("B")
	require.NoError(t, parent.Get(m.ctx, nil))
	temporaltest.AwaitDrained(t, m.client, m.queue, "A")
}

// The server refuses a versioning behaviour from such a worker.
func TestAVersionWithoutVersioningIsOnlyALabel(t *testing.T) {
	m := newTeam(t)
	version := temporalworker.WorkerDeploymentVersion{DeploymentName: m.queue, BuildID: "A"}
	m.start(m.plugged(worker.Options{Model: llmtest.Script(llmtest.Say("Done."))}, temporalworker.Options{DeploymentOptions: temporalworker.DeploymentOptions{Version: version}}))
	m.begin()
	m.finish()
}
