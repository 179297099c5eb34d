// Package deploy_test checks the Compose file, what it mounts and the Kubernetes
// example, as far as that can be done without pulling an image.
package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/composetest"
)

// pinned matches an image whose tag names a release, not a moving major version.
const pinned = `:\d+\.\d+`

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestProfiles(t *testing.T) {
	base, search, worker := composetest.Load(t).Services, composetest.Load(t, "search").Services, composetest.Load(t, "worker").Services
	assert.NotContains(t, base, "searxng")
	assert.Contains(t, search, "searxng")
	assert.NotContains(t, search, "worker")
	assert.NotContains(t, worker, "inbox")
	assert.Contains(t, composetest.Load(t, "inbox").Services, "worker")
	assert.Equal(t, "temporal:7233", worker["worker"].Environment["TEMPORAL_ADDRESS"])
}

func TestPortsAreOnLoopback(t *testing.T) {
	published := map[string]string{}
	for name, s := range composetest.Load(t, "*").Services {
		assert.Empty(t, s.NetworkMode, name)
		for _, port := range s.Ports {
			published[port.HostIP+":"+port.Published] = name
		}
	}
	assert.Equal(t, map[string]string{"127.0.0.1:7233": "temporal", "127.0.0.1:8233": "ui", "127.0.0.1:8234": "inbox", "127.0.0.1:8888": "searxng"}, published)
}

func TestImagesArePinned(t *testing.T) {
	services := composetest.Load(t, "*").Services
	for name, s := range services {
		if s.Build.Dockerfile == "" {
			assert.Regexp(t, pinned, s.Image, name)
		}
	}
	// The tests run the server that devserver's module names, in place of the image.
	version := regexp.MustCompile(`go.temporal.io/server v(\S+)`).FindStringSubmatch(read(t, "../devserver/go.mod"))[1]
	assert.Equal(t, "temporalio/server:"+version, services["temporal"].Image)
	assert.Equal(t, "temporalio/admin-tools:"+version, services["schema"].Image)
}

func TestDatabaseIsOnANamedVolume(t *testing.T) {
	p := composetest.Load(t)
	assert.Contains(t, p.Volumes, "postgres-data")
	assert.Equal(t, []composetest.Mount{{Type: "volume", Source: "postgres-data", Target: "/var/lib/postgresql/data"}}, p.Services["postgres"].Volumes)
}

func TestMountedFilesExistAndAreReadOnly(t *testing.T) {
	for name, s := range composetest.Load(t, "*").Services {
		for _, m := range s.Volumes {
			if m.Type == "bind" {
				_, err := os.Stat(m.Source)
				assert.NoError(t, err, name)
				assert.True(t, m.ReadOnly, "%s: %s", name, m.Target)
			}
		}
	}
}

func TestServicesWaitUntilTheirNeedsAreMet(t *testing.T) {
	services := composetest.Load(t, "*").Services
	for name, s := range services {
		if len(s.Ports) > 0 {
			assert.NotEmpty(t, s.Healthcheck.Test, name)
		}
		for other, wait := range s.DependsOn {
			want := "service_completed_successfully"
			if len(services[other].Healthcheck.Test) > 0 {
				want = "service_healthy"
			}
			assert.Equal(t, want, wait.Condition, "%s on %s", name, other)
		}
	}
	assert.NotEmpty(t, services["postgres"].Healthcheck.Test)
}

func TestWorkerImage(t *testing.T) {
	build := composetest.Load(t, "worker").Services["worker"].Build
	dockerfile := read(t, filepath.Join(build.Context, build.Dockerfile))
	for _, from := range regexp.MustCompile(`(?m)^FROM .*`).FindAllString(dockerfile, -1) {
		assert.Regexp(t, pinned, from)
	}
	goVersion := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, "../go.mod"))[1]
	assert.Contains(t, dockerfile, "FROM golang:"+goVersion+".")
	assert.Regexp(t, `(?m)^USER [1-9]\d*:`, dockerfile)
}
