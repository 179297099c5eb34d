//go:build unix

package mcp

import (
	"errors"
	"log/slog"
	"os/exec"
	"sync"
	"syscall"
)

// watchdogScript waits for its input to close, which happens however this
// process dies, and then ends its process group. Pdeathsig would reach only the
// child itself, and only on Linux.
const watchdogScript = `trap '' HUP TERM; read -r line; kill -s TERM 0; sleep 2; kill -s KILL 0`

// family is a child and its descendants: one process group.
type family struct {
	watchdog *exec.Cmd // nil where there is no shell

	mu    sync.Mutex
	group int // 0 once killed, since the number may be given out again
}

func startFamily(cmd *exec.Cmd, log *slog.Logger) (*family, error) {
	f := &family{}
	if err := f.startWatchdog(); err != nil {
		log.Warn("the MCP server may outlive a killed worker, because its watchdog did not start", "error", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, f.kill())
	}
	if f.watchdog == nil {
		f.group = cmd.Process.Pid
	}
	return f, nil
}

func (f *family) startWatchdog() error {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env = []string{"PATH=/usr/bin:/bin"}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The Cmd holds this pipe open until Wait.
	if _, err := watchdog.StdinPipe(); err != nil {
		return err
	}
	if err := watchdog.Start(); err != nil {
		return err
	}
	f.watchdog, f.group = watchdog, watchdog.Process.Pid
	return nil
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
		_ = f.watchdog.Wait() // it was killed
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
