package activities

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/tool"
)

// toolRig runs tools' activities as the workflow would, each with the same share of a step.
type toolRig struct {
	t     *testing.T
	env   *testsuite.TestActivityEnvironment
	share int
}

func newToolRig(t *testing.T, options Options) *toolRig {
	set, err := New(options)
	require.NoError(t, err)
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestActivityEnvironment()
	set.Register(env)
	return &toolRig{t: t, env: env, share: wire.MaxResultBytes}
}

func rigFor(t *testing.T, tools ...*tool.Tool) *toolRig { return newToolRig(t, Options{Tools: tools}) }

func (r *toolRig) try(name string, arguments any) (output wire.ToolOutput, err error) {
	value, err := r.env.ExecuteActivity(name, wire.ToolInput{Arguments: wire.Encode(arguments), MaxBytes: r.share, Approved: true})
	if err == nil {
		require.NoError(r.t, value.Get(&output))
		require.LessOrEqual(r.t, recordedSize(output.Result), r.share)
	}
	return output, err
}

// resultOf makes a call that gives a result, and decodes it.
func resultOf[T any](r *toolRig, name string, arguments any) (result T, output wire.ToolOutput) {
	r.t.Helper()
	output, err := r.try(name, arguments)
	require.NoError(r.t, err)
	require.NoError(r.t, json.Unmarshal(output.Result, &result))
	return result, output
}

// refusal makes a call that gives an error for the model, and returns that.
func (r *toolRig) refusal(name string, arguments any) string {
	r.t.Helper()
	result, output := resultOf[struct{ Error string }](r, name, arguments)
	assert.True(r.t, output.Failed)
	return result.Error
}

// shares run from the least that a call gets to the most.
func shares() []int {
	return []int{wire.MinResultBytes, 1500, 4 << 10, 20_000, wire.MaxResultBytes}
}

func TestAGatedToolRunsOnlyWithItsGrant(t *testing.T) {
	r := rigFor(t, fixedTool("ran", tool.Policy{Approval: tool.Always}))
	value, err := r.env.ExecuteActivity("fixed", wire.ToolInput{Arguments: json.RawMessage("{}")})
	require.NoError(t, err)
	var output wire.ToolOutput
	require.NoError(t, value.Get(&output))
	assert.Contains(t, string(output.Result), "did not run")

	_, output = resultOf[struct{}](r, "fixed", struct{}{})
	assert.JSONEq(t, `{"result":"ran"}`, string(output.Result))
}
