//go:build unix

// Package watchdog ends a process group when this process dies, however it dies.
// Linux's Pdeathsig would reach only one child, and macOS has nothing like it.
package watchdog

import (
	"os"
	"os/exec"
	"syscall"
)

// script reads a group's id, then waits for its input to close.
const script = `if read -r group; then
	read -r _
	kill -s TERM -- "-$group" && sleep 2 && kill -s KILL -- "-$group"
fi
rm -rf -- "$@"`

// Watchdog is a shell that waits for this process to die.
type Watchdog struct {
	// Pipe takes the id of the group to end, as a line in decimal. A child that
	// writes its own must then close its copy.
	Pipe    *os.File
	Process *os.Process
}

// Start returns a watchdog that also removes the given folders when it acts.
func Start(folders ...string) (*Watchdog, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, folders...)...)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	cmd.Stdin = r
	// In a session of its own, it does not get the terminal's Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		w.Close()
		return nil, err
	}
	return &Watchdog{Pipe: w, Process: cmd.Process}, nil
}

// Stop ends the watchdog, and leaves the group and the folders alone.
func (w *Watchdog) Stop() {
	_ = w.Process.Kill() // It fails only if the watchdog has ended.
	_, _ = w.Process.Wait()
	w.Pipe.Close()
}
