package composetest

import (
	"cmp"
	"os/exec"
	"syscall"
)

func runAs(cmd *exec.Cmd, id uint32) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
}

// dieWithTest covers a test that panics or times out, and so runs no cleanup.
func dieWithTest(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Pdeathsig = syscall.SIGQUIT
}
