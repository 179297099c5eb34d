package localserver

import "syscall"

func processAttributes(dieWithProcess bool) *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setsid: true}
	if dieWithProcess {
		attr.Pdeathsig = syscall.SIGKILL
	}
	return attr
}
