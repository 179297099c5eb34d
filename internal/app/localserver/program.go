package localserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/toolloop/toolloop/protocol"
)

const devserverName = "toolloop-devserver"

// findProgram returns an absolute path, since the server runs in its own directory.
func findProgram(named string) (string, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("find the Temporal server program: %w", err)
		}
		return filepath.Abs(path)
	}
	candidates := []string{"temporal"}
	if self, err := os.Executable(); err == nil {
		candidates = append(candidates, filepath.Join(filepath.Dir(self), devserverName))
	}
	for _, candidate := range append(candidates, devserverName) {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("no local Temporal server is installed: run `make devserver` to build " + devserverName +
		", or install the temporal CLI (https://docs.temporal.io/cli) on PATH")
}

// serverCommand is the same for both programs. The context bounds the check for a flag, not the server.
func serverCommand(ctx context.Context, program string, dir stateDir, addr address, opts Options) *exec.Cmd {
	args := []string{
		"server", "start-dev",
		"--ip", loopback,
		"--port", strconv.Itoa(addr.Port),
		"--ui-port", strconv.Itoa(addr.UIPort),
		// Relative, because the servers put it in a URI without escaping ?, # or %.
		"--db-filename", databaseFile,
		"--sqlite-pragma", "journal_mode=WAL",
		"--search-attribute", protocol.SearchAttribute + "=Keyword",
	}
	settings := []string{
		"system.enableActivityEagerExecution=true",
		"history.transferProcessorMaxPollRPS=5000",
		"frontend.enableServerVersionCheck=false",
		// The CLI turns this on, and then reads its database again for each run in a list.
		"system.forceSearchAttributesCacheRefreshOnRead=false",
	}
	for _, setting := range slices.Concat(settings, opts.DynamicConfig) {
		args = append(args, "--dynamic-config-value", setting)
	}
	// Only the newer CLIs have a news feed, and the older ones refuse the flag.
	if flag := "--ui-disable-news-fetch"; hasFlag(ctx, program, flag) {
		args = append(args, flag)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = string(dir)
	// Tracing that was set up for the worker must not make the server export too.
	cmd.Env = append(cmd.Environ(), "OTEL_TRACES_EXPORTER=none")
	// The temporal CLI does not start for an account with no name, as in many containers. A later USER wins.
	cmd.Env = append([]string{"USER=toolloop"}, cmd.Env...)
	cmd.SysProcAttr = processAttributes(opts.DieWithProcess)
	return cmd
}

func hasFlag(ctx context.Context, program, flag string) bool {
	cmd := exec.CommandContext(ctx, program, "server", "start-dev", "--help")
	cmd.WaitDelay = time.Second
	help, _ := cmd.Output() // a broken program is reported when it is started
	return bytes.Contains(help, []byte(flag))
}
