//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// forbidden are the system calls that a program has no use for, and that reach past
// its namespaces or into parts of the kernel with a record of holes.
var forbidden = []uint32{
	// Namespaces and mounts.
	unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_CHROOT, unix.SYS_PIVOT_ROOT, unix.SYS_MOUNT, unix.SYS_UMOUNT2,
	unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	unix.SYS_MOUNT_SETATTR, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD, unix.SYS_FANOTIFY_INIT,
	// Other processes.
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PROCESS_MADVISE,
	unix.SYS_PIDFD_GETFD, unix.SYS_KCMP,
	// The keyring, which no namespace separates from the user's.
	unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
	// The usual tools of a kernel exploit.
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_PERSONALITY, unix.SYS_VMSPLICE,
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	unix.SYS_MBIND, unix.SYS_SET_MEMPOLICY, unix.SYS_SET_MEMPOLICY_HOME_NODE, unix.SYS_MIGRATE_PAGES, unix.SYS_MOVE_PAGES,
	// The machine.
	unix.SYS_SYSLOG, unix.SYS_ACCT, unix.SYS_REBOOT, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_VHANGUP,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_SWAPON, unix.SYS_SWAPOFF,
	unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME, unix.SYS_SETHOSTNAME, unix.SYS_SETDOMAINNAME, unix.SYS_LOOKUP_DCOOKIE,
}

const (
	// lastKnownCall is the newest that the list above was weighed against. To a
	// program, later ones do not exist, nor do those of the x32 ABI, whose numbers are higher.
	lastKnownCall = unix.SYS_FUTEX_REQUEUE

	newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

// Where a filter finds its input: the fields of the kernel's struct seccomp_data.
const (
	callNumber    = 0
	callABI       = 4
	firstArgument = 16 // its lower half
)

// A filter's verdicts.
const (
	allow   = unix.SECCOMP_RET_ALLOW
	refuse  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	kill    = unix.SECCOMP_RET_KILL_PROCESS
)

// seccompFilter returns a classic BPF program, in the form that bwrap reads.
func seccompFilter() []byte {
	// Other families, such as vsock, lead out of a network namespace.
	family := load(firstArgument)
	for _, allowed := range []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK} {
		family = append(family, when(unix.BPF_JEQ, allowed, verdict(allow))...)
	}
	family = append(family, verdict(refuse)...)

	native := slices.Concat(
		load(callNumber),
		when(unix.BPF_JGT, lastKnownCall, verdict(unknown)),
		// A filter cannot see the flags of clone3. The C library falls back on clone.
		when(unix.BPF_JEQ, unix.SYS_CLONE3, verdict(unknown)),
		when(unix.BPF_JEQ, unix.SYS_CLONE, load(firstArgument), when(unix.BPF_JSET, newNamespaces, verdict(refuse)), verdict(allow)),
		when(unix.BPF_JEQ, unix.SYS_SOCKET, family),
		when(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, family),
	)
	for _, call := range slices.Concat(forbidden, forbiddenHere) {
		native = append(native, when(unix.BPF_JEQ, call, verdict(refuse))...)
	}
	// Another ABI gives the calls other numbers.
	return assemble(load(callABI), when(unix.BPF_JEQ, nativeABI, native, verdict(allow)), verdict(kill))
}

type instructions = []unix.SockFilter

func load(offset uint32) instructions {
	return instructions{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func verdict(v uint32) instructions { return instructions{{Code: unix.BPF_RET | unix.BPF_K, K: v}} }

// when skips then, unless the value that was last loaded passes the test.
func when(test uint16, operand uint32, then ...instructions) instructions {
	body := slices.Concat(then...)
	return append(instructions{
		{Code: unix.BPF_JMP | test | unix.BPF_K, K: operand, Jt: 1},
		{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(body))},
	}, body...)
}

func assemble(parts ...instructions) []byte {
	program, _ := binary.Append(nil, binary.NativeEndian, slices.Concat(parts...)) // fails only for a type of no fixed size
	return program
}
