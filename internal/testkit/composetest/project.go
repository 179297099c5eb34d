// Package composetest reads the Compose file, and runs its Temporal on PostgreSQL
// as plain processes, since tests pull no image.
package composetest

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// password is not the default, so that a service which misses the variable cannot log in.
const password = "not@the-default"

// Project is the Compose file with its anchors and variables resolved.
type Project struct {
	Services map[string]Service
	Volumes  map[string]struct{}
}

// Service holds the keys that tests look at.
type Service struct {
	Image       string
	Build       struct{ Context, Dockerfile string }
	Entrypoint  []string
	Command     []string
	Environment map[string]string
	NetworkMode string `json:"network_mode"`
	Ports       []struct {
		HostIP    string `json:"host_ip"`
		Published string
		Target    int
	}
	Volumes         []Mount
	Tmpfs           []string
	StopGracePeriod string `json:"stop_grace_period"`
	Healthcheck     struct{ Test []string }
	DependsOn       map[string]struct{ Condition string } `json:"depends_on"`
}

// Mount is a volume or a bound path.
type Mount struct {
	Type, Source, Target string
	ReadOnly             bool `json:"read_only"`
}

// Load has Compose itself read the file, with those profiles on.
func Load(tb testing.TB, profiles ...string) Project {
	tb.Helper()
	args := []string{"--file", filepath.Join(rig.Root(), "docker-compose.temporal.yml")}
	for _, profile := range profiles {
		args = append(args, "--profile", profile)
	}
	cmd := exec.Command(need.Program(tb, "docker-compose"), append(args, "config", "--format", "json")...)
	cmd.Env = []string{"HOME=" + tb.TempDir(), "COMPOSE_DISABLE_ENV_FILE=true", "TOOLLOOP_FILES=" + tb.TempDir(), "TOOLLOOP_DB_PASSWORD=" + password}
	var warnings strings.Builder
	cmd.Stderr = &warnings
	out, err := cmd.Output()
	require.Empty(tb, warnings.String())
	require.NoError(tb, err)
	var p Project
	require.NoError(tb, json.Unmarshal(out, &p))
	require.NotEmpty(tb, p.Services)
	return p
}

// HostPath turns a path in the container into the one that is bound there. It leaves any other text as it is.
func (s Service) HostPath(path string) string {
	for _, m := range s.Volumes {
		if rest, ok := strings.CutPrefix(path, m.Target); ok && m.Type == "bind" && (rest == "" || rest[0] == '/') {
			return m.Source + rest
		}
	}
	return path
}
