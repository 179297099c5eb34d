// Package toolrig runs a tool inside its activity, with the guards and limits of a worker.
package toolrig

import (
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/tool"
)

// Rig runs tools' activities as the workflow would, each with the same share of a step.
type Rig struct {
	T     *testing.T
	Env   *testsuite.TestActivityEnvironment
	Share int
}

// New registers the tools that the options hold.
func New(t *testing.T, options activities.Options) *Rig {
	set, err := activities.New(options)
	require.NoError(t, err)
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestActivityEnvironment()
	set.Register(env)
	return &Rig{T: t, Env: env, Share: wire.MaxResultBytes}
}

// For is New with default options.
func For(t *testing.T, tools ...*tool.Tool) *Rig { return New(t, activities.Options{Tools: tools}) }

// Try makes an approved call. Its error is the activity's.
func (r *Rig) Try(name string, arguments any) (output wire.ToolOutput, err error) {
	value, err := r.Env.ExecuteActivity(name, wire.ToolInput{Arguments: wire.Encode(arguments), MaxBytes: r.Share, Approved: true})
	if err == nil {
		require.NoError(r.T, value.Get(&output))
		require.LessOrEqual(r.T, wire.RecordedSize(output.Result), r.Share)
	}
	return output, err
}

// Result makes a call that gives a result, and decodes it.
func Result[T any](r *Rig, name string, arguments any) (result T, output wire.ToolOutput) {
	r.T.Helper()
	output, err := r.Try(name, arguments)
	require.NoError(r.T, err)
	require.NoError(r.T, json.Unmarshal(output.Result, &result))
	return result, output
}

// Refusal makes a call that gives an error for the model, and returns that.
func (r *Rig) Refusal(name string, arguments any) string {
	r.T.Helper()
	result, output := Result[struct{ Error string }](r, name, arguments)
	assert.True(r.T, output.Failed)
	return result.Error
}

// Shares run from the least that a call gets to the most.
func Shares() []int {
	return []int{wire.MinResultBytes, 1500, 4 << 10, 20_000, wire.MaxResultBytes}
}
