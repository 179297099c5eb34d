package temporaltest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

// QuickDrainage is the dynamic configuration with which a server sees in seconds,
// not minutes, that a version of a worker deployment is no longer needed.
var QuickDrainage = []string{
	`matching.wv.VersionDrainageStatusVisibilityGracePeriod="2s"`,
	`matching.wv.VersionDrainageStatusRefreshInterval="1s"`,
}

// MakeCurrent makes a build current once it polls the queues, and returns when they all route to it.
func MakeCurrent(tb testing.TB, c client.Client, deployment, build string, queues ...string) {
	tb.Helper()
	handle := c.WorkerDeploymentClient().GetHandle(deployment)
	require.EventuallyWithT(tb, func(t *assert.CollectT) {
		_, err := handle.SetCurrentVersion(tb.Context(), client.WorkerDeploymentSetCurrentVersionOptions{BuildID: build})
		require.NoError(t, err)
	}, time.Minute, 250*time.Millisecond)
	require.EventuallyWithT(tb, func(t *assert.CollectT) {
		for _, queue := range queues {
			described, err := c.DescribeTaskQueue(tb.Context(), queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
			require.NoError(t, err)
			assert.Equal(t, build, described.GetVersioningInfo().GetCurrentDeploymentVersion().GetBuildId())
		}
	}, time.Minute, 100*time.Millisecond)
}

// Drainage is what the server knows of a build that is no longer current.
func Drainage(ctx context.Context, t require.TestingT, c client.Client, deployment, build string) *client.WorkerDeploymentVersionDrainageInfo {
	described, err := c.WorkerDeploymentClient().GetHandle(deployment).DescribeVersion(ctx, client.WorkerDeploymentDescribeVersionOptions{BuildID: build})
	require.NoError(t, err)
	require.NotNil(t, described.Info.DrainageInfo)
	return described.Info.DrainageInfo
}

// AwaitDrained returns when the server says that no open workflow needs a build.
func AwaitDrained(tb testing.TB, c client.Client, deployment, build string) {
	tb.Helper()
	require.EventuallyWithT(tb, func(t *assert.CollectT) {
		assert.EqualValues(t, client.WorkerDeploymentVersionDrainageStatusDrained, Drainage(tb.Context(), t, c, deployment, build).DrainageStatus)
	}, time.Minute, 250*time.Millisecond)
}
