package mcp

import (
	"errors"
	"log/slog"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// processTree is a child and its descendants: a job, which Windows ends when its
// handle closes, however this process dies.
type processTree struct {
	job windows.Handle
}

func startProcessTree(cmd *exec.Cmd, _ *slog.Logger) (*processTree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &processTree{job: job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, t.kill())
	}
	var assignErr error
	err = cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process))
	})
	if err = errors.Join(err, assignErr); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait(), t.kill())
	}
	return t, nil
}

// terminate does nothing: Windows has no signal between closed input and a kill.
func (t *processTree) terminate() {}

func (t *processTree) kill() error { return windows.CloseHandle(t.job) }
