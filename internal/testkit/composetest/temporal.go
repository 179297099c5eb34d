package composetest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
)

const dynamicConfigVariable = "DYNAMIC_CONFIG_FILE_PATH"

// configureTemporal points the server at its own address, and at a copy of its settings with the test's added.
func (s *Stack) configureTemporal(tb testing.TB, dynamicConfig []string) {
	service := s.services["temporal"]
	require.Equal(tb, "0.0.0.0", service.Environment["BIND_ON_IP"], "or the published port would not reach the server")
	service.Environment["BIND_ON_IP"] = s.hosts["temporal"]

	path := service.HostPath(service.Environment[dynamicConfigVariable])
	// The server itself only logs a key that it does not know, or a value of the wrong type.
	report, err := exec.Command(built("temporal-server"), "validate-dynamic-config", path).CombinedOutput()
	require.NoError(tb, err, "%s", report)
	require.Equal(tb, path+"\n", string(report))

	settings, err := os.ReadFile(path)
	require.NoError(tb, err)
	for _, setting := range dynamicConfig {
		key, value, _ := strings.Cut(setting, "=")
		settings = fmt.Appendf(settings, "%s: [{value: %s}]\n", key, value)
	}
	service.Environment[dynamicConfigVariable] = rig.WriteFile(tb, s.dir, "dynamic-config.yaml", string(settings))
}

// StartTemporal runs what the image's entrypoint does, and returns when the frontend has its port.
func (s *Stack) StartTemporal(tb testing.TB) {
	tb.Helper()
	s.temporal = startDaemon(tb, s.command(tb, "temporal", built("temporal-server"), "start"), "Starting to serve on frontend listener")
}

// KillTemporal is kill -9.
func (s *Stack) KillTemporal() { s.temporal.end(os.Kill) }
