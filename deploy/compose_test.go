// Package deploy_test checks the Compose file and what it mounts, as far as that
// can be done without pulling an image.
package deploy_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
)

type project struct {
	Services map[string]service
	Volumes  map[string]struct{}
}

type service struct {
	Image       string
	Build       struct{ Context, Dockerfile string }
	Environment map[string]string
	NetworkMode string `json:"network_mode"`
	Ports       []struct {
		HostIP    string `json:"host_ip"`
		Published string
	}
	Volumes     []mount
	Healthcheck struct{ Test []string }
	DependsOn   map[string]struct{ Condition string } `json:"depends_on"`
}

type mount struct {
	Type, Source, Target string
	ReadOnly             bool `json:"read_only"`
}

// pinned matches an image whose tag names a release, not a moving major version.
const pinned = `:\d+\.\d+`

func compose(t *testing.T, profiles ...string) project {
	t.Helper()
	args := []string{"--file", "../docker-compose.temporal.yml"}
	for _, profile := range profiles {
		args = append(args, "--profile", profile)
	}
	cmd := exec.Command(need.Program(t, "docker-compose"), append(args, "config", "--format", "json")...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "COMPOSE_DISABLE_ENV_FILE=true", "TOOLLOOP_FILES=" + t.TempDir()}
	var warnings strings.Builder
	cmd.Stderr = &warnings
	out, err := cmd.Output()
	require.Empty(t, warnings.String())
	require.NoError(t, err)
	var p project
	require.NoError(t, json.Unmarshal(out, &p))
	require.NotEmpty(t, p.Services)
	return p
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestProfiles(t *testing.T) {
	base, search, worker := compose(t).Services, compose(t, "search").Services, compose(t, "worker").Services
	assert.NotContains(t, base, "searxng")
	assert.Contains(t, search, "searxng")
	assert.NotContains(t, search, "worker")
	assert.Equal(t, "temporal:7233", worker["worker"].Environment["TEMPORAL_ADDRESS"])
}

func TestPortsAreOnLoopback(t *testing.T) {
	published := map[string]string{}
	for name, s := range compose(t, "*").Services {
		assert.Empty(t, s.NetworkMode, name)
		for _, port := range s.Ports {
			published[port.HostIP+":"+port.Published] = name
		}
	}
	assert.Equal(t, map[string]string{"127.0.0.1:7233": "temporal", "127.0.0.1:8233": "ui", "127.0.0.1:8888": "searxng"}, published)
}

func TestImagesArePinned(t *testing.T) {
	services := compose(t, "*").Services
	for name, s := range services {
		if s.Build.Dockerfile == "" {
			assert.Regexp(t, pinned, s.Image, name)
		}
	}
	_, version, _ := strings.Cut(services["temporal"].Image, ":")
	assert.Equal(t, "temporalio/admin-tools:"+version, services["schema"].Image)
}

func TestDatabaseIsOnANamedVolume(t *testing.T) {
	p := compose(t)
	assert.Contains(t, p.Volumes, "postgres-data")
	assert.Equal(t, []mount{{Type: "volume", Source: "postgres-data", Target: "/var/lib/postgresql/data"}}, p.Services["postgres"].Volumes)
}

func TestMountedFilesExistAndAreReadOnly(t *testing.T) {
	for name, s := range compose(t, "*").Services {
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
	services := compose(t, "*").Services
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
	build := compose(t, "worker").Services["worker"].Build
	dockerfile := read(t, filepath.Join(build.Context, build.Dockerfile))
	for _, from := range regexp.MustCompile(`(?m)^FROM .*`).FindAllString(dockerfile, -1) {
		assert.Regexp(t, pinned, from)
	}
	goVersion := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, "../go.mod"))[1]
	assert.Contains(t, dockerfile, "FROM golang:"+goVersion+".")
	assert.Regexp(t, `(?m)^USER [1-9]\d*:`, dockerfile)
}
