package launch

import (
	"context"
	"fmt"
	"slices"

	"go.temporal.io/api/deployment/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/toolloop/toolloop/internal/app/command"
)

// MakeCurrent is the command that sends a deployment's work to one version.
func (c *Connection) MakeCurrent(version temporalworker.WorkerDeploymentVersion) string {
	return command.Line("temporal", "worker", "deployment", "set-current-version",
		"--namespace", c.Namespace, "--deployment-name", version.DeploymentName, "--build-id", version.BuildID)
}

// CheckVersions fails if workers poll a queue, and yet its tasks wait for another version.
func (c *Connection) CheckVersions(ctx context.Context, queue string) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	described, err := c.describeQueue(ctx, queue)
	pollers := described.GetPollers()
	if len(pollers) == 0 {
		return err
	}
	current := versionOf(described.GetVersioningInfo().GetCurrentDeploymentVersion())
	if slices.ContainsFunc(pollers, func(poller *taskqueue.PollerInfo) bool { return versionPolling(poller) == current }) {
		return nil
	}
	if idle := versionPolling(pollers[0]); idle.BuildID != "" {
		return fmt.Errorf("no worker of the current version is polling. Start one, or run: %s", c.MakeCurrent(idle))
	}
	return fmt.Errorf("only workers without a version are polling. Start one with: %s",
		command.Line("--deployment-name", current.DeploymentName, "--build-id", current.BuildID))
}

func versionOf(version *deployment.WorkerDeploymentVersion) temporalworker.WorkerDeploymentVersion {
	return temporalworker.WorkerDeploymentVersion{DeploymentName: version.GetDeploymentName(), BuildID: version.GetBuildId()}
}

// versionPolling is zero for a worker without versioning, as a queue's current version is until one is set.
func versionPolling(poller *taskqueue.PollerInfo) (version temporalworker.WorkerDeploymentVersion) {
	if options := poller.GetDeploymentOptions(); options.GetWorkerVersioningMode() == enums.WORKER_VERSIONING_MODE_VERSIONED {
		version.DeploymentName, version.BuildID = options.GetDeploymentName(), options.GetBuildId()
	}
	return version
}
