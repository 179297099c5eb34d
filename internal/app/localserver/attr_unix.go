//go:build unix && !linux

package localserver

import "syscall"

func processAttributes(bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}
