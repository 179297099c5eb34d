//go:build unix

package mcp

import (
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"sync"
	"syscall"

	"github.com/toolloop/toolloop/internal/watchdog"
)

// family is a child and its descendants: one process group.
type family struct {
	mu       sync.Mutex
	watchdog *watchdog.Watchdog // nil where there is no shell
	group    int                // 0 once killed, since the number may be given out again
}

func startFamily(cmd *exec.Cmd, log *slog.Logger) (*family, error) {
	guard, guardErr := watchdog.Start()
	f := &family{watchdog: guard}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, f.kill())
	}
	if f.group = cmd.Process.Pid; guardErr == nil {
		_, guardErr = fmt.Fprintln(guard.Pipe, f.group)
	}
	if guardErr != nil {
		log.Warn("the MCP server may outlive a killed worker, because its watchdog did not start", "error", guardErr)
	}
	return f, nil
}

func (f *family) terminate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	_ = f.signal(syscall.SIGTERM) // kill follows
}

func (f *family) kill() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.signal(syscall.SIGKILL); err != nil {
		return err
	}
	f.group = 0
	if f.watchdog != nil {
		f.watchdog.Stop()
		f.watchdog = nil
	}
	return nil
}

func (f *family) signal(signal syscall.Signal) error {
	if f.group == 0 {
		return nil
	}
	// On macOS, EPERM is the answer for a group of zombies.
	if err := syscall.Kill(-f.group, signal); !errors.Is(err, syscall.ESRCH) && !errors.Is(err, syscall.EPERM) {
		return err
	}
	return nil
}
