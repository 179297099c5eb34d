package config

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/pflag"
	"go.temporal.io/sdk/worker"
)

// VersionFlags say which version of a worker deployment this process is. They have no
// key in the file, which stays the same from one build to the next.
type VersionFlags struct {
	given worker.WorkerDeploymentVersion
}

// Add adds the flags. Their variables are the ones that Temporal's worker controller sets.
func (f *VersionFlags) Add(set *pflag.FlagSet) {
	set.StringVar(&f.given.DeploymentName, "deployment-name", "", "use worker versioning, in the deployment of this `name` (TEMPORAL_DEPLOYMENT_NAME)")
	set.StringVar(&f.given.BuildID, "build-id", "", "the `id` of this version of the deployment (TEMPORAL_WORKER_BUILD_ID)")
}

// Load returns nil for a worker without versioning. With dev it ignores the
// variables, as all of Temporal's are.
func (f *VersionFlags) Load(dev bool) (*worker.WorkerDeploymentVersion, error) {
	version := f.given
	if !dev {
		version.DeploymentName = cmp.Or(version.DeploymentName, os.Getenv("TEMPORAL_DEPLOYMENT_NAME"))
		version.BuildID = cmp.Or(version.BuildID, os.Getenv("TEMPORAL_WORKER_BUILD_ID"))
	}
	switch {
	case version == worker.WorkerDeploymentVersion{}:
		return nil, nil
	case version.DeploymentName == "" || version.BuildID == "":
		return nil, errors.New("worker versioning needs both --deployment-name and --build-id, or TEMPORAL_DEPLOYMENT_NAME and TEMPORAL_WORKER_BUILD_ID")
	}
	return &version, nil
}
