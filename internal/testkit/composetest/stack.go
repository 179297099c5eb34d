package composetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// addressVariables names the variable by which each service finds another.
var addressVariables = map[string]string{"schema": "SQL_HOST", "temporal": "POSTGRES_SEEDS", "namespace": "TEMPORAL_ADDRESS"}

// Stack is the services postgres, schema, temporal and namespace, each with the file's
// command, variables and mounts. The two that listen have a loopback address of
// their own, as on Compose's network, and so keep their ports.
type Stack struct {
	Address string // host:port of the gRPC frontend

	services map[string]Service
	hosts    map[string]string
	dir      string

	postgres, temporal *daemon
}

// Start returns when the namespace is made. The stack may outlive the test: call Close.
// Each dynamicConfig is a setting as KEY=JSON, which is added to the file's.
func Start(tb testing.TB, dynamicConfig ...string) *Stack {
	tb.Helper()
	if runtime.GOOS != "linux" {
		need.Missing(tb, "Linux")
	}
	need.Program(tb, "temporal")
	if _, err := os.Stat(built("temporal-server")); err != nil {
		need.Missing(tb, "bin/temporal-server and bin/temporal-sql-tool (make test-postgres)")
	}
	network := fmt.Sprintf("127.%d.%d.", 1+rand.IntN(254), rand.IntN(256))
	s := &Stack{services: Load(tb).Services, hosts: map[string]string{"postgres": network + "2", "temporal": network + "3"}}
	s.Address = fmt.Sprint(s.hosts["temporal"], ":", s.services["temporal"].Ports[0].Target)

	var err error
	s.dir, err = os.MkdirTemp("", "composetest-")
	require.NoError(tb, err)
	started := false
	defer func() {
		if !started {
			_ = s.Close() // The test has failed already.
		}
	}()
	s.createDatabase(tb)
	s.RunJob(tb, "schema")
	s.configureTemporal(tb, dynamicConfig)
	s.StartTemporal(tb)
	s.RunJob(tb, "namespace")
	started = true
	return s
}

// Close ends the processes and deletes their data.
func (s *Stack) Close() error {
	s.KillTemporal()
	s.postgres.end(postgresQuit)
	return os.RemoveAll(s.dir)
}

// RunJob runs a service that exits when it is done.
func (s *Stack) RunJob(tb testing.TB, name string) {
	tb.Helper()
	require.NotEmpty(tb, s.services[name].Command, name)
	run(tb, s.command(tb, name, s.services[name].Command...))
}

// command prepares a program as it would run in a service's container.
func (s *Stack) command(tb testing.TB, name string, args ...string) *exec.Cmd {
	tb.Helper()
	service := s.services[name]
	cmd := exec.Command(args[0])
	for _, arg := range args[1:] {
		cmd.Args = append(cmd.Args, service.HostPath(arg))
	}
	env := maps.Clone(service.Environment)
	if variable := addressVariables[name]; variable != "" {
		host, _, _ := strings.Cut(env[variable], ":")
		require.Contains(tb, s.hosts, host, "%s of %s names no service", variable, name)
		env[variable] = strings.Replace(env[variable], host, s.hosts[host], 1)
	}
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "PATH=" + built("") + ":" + os.Getenv("PATH")}
	for variable, value := range env {
		cmd.Env = append(cmd.Env, variable+"="+service.HostPath(value))
	}
	return cmd
}

func built(program string) string { return filepath.Join(rig.Root(), "bin", program) }

func run(tb testing.TB, cmd *exec.Cmd) {
	tb.Helper()
	output, err := cmd.CombinedOutput()
	require.NoError(tb, err, "%s: %s", cmd, output)
}
