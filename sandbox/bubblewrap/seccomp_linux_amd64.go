package bubblewrap

import "golang.org/x/sys/unix"

const nativeABI = unix.AUDIT_ARCH_X86_64

var forbiddenHere = []uint32{
	unix.SYS_IOPL, unix.SYS_IOPERM, unix.SYS_MODIFY_LDT, unix.SYS_USELIB, unix.SYS_USTAT, unix.SYS_SYSFS, unix.SYS__SYSCTL,
}
