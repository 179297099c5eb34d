//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// errnos makes each system call, given as its number and arguments, and returns how each failed.
func errnos(t *testing.T, box *Sandbox, calls ...[]int) []string {
	code := "import ctypes, errno\nlibc = ctypes.CDLL(None, use_errno=True)\n"
	for _, call := range calls {
		code += fmt.Sprintf("print('ok' if libc.syscall(*map(ctypes.c_long, %s + [0] * 5)) >= 0 else errno.errorcode[ctypes.get_errno()])\n",
			strings.ReplaceAll(fmt.Sprint(call), " ", ","))
	}
	got := python(t, box, code)
	require.Empty(t, got.Stderr)
	return strings.Fields(got.Stdout)
}

func TestTheFilterRefusesEveryListedCall(t *testing.T) {
	var calls [][]int
	for _, number := range slices.Concat(forbidden, forbiddenHere) {
		calls = append(calls, []int{int(number)})
	}
	assert.Equal(t, slices.Repeat([]string{"EPERM"}, len(calls)), errnos(t, open(t, Options{}), calls...))
}

func TestItIsTheFilterThatRefuses(t *testing.T) {
	box := open(t, Options{})
	for name, c := range map[string]struct {
		call          []int
		with, without string
	}{
		"ptrace":      {[]int{unix.SYS_PTRACE, unix.PTRACE_TRACEME}, "EPERM", "ok"},
		"personality": {[]int{unix.SYS_PERSONALITY}, "EPERM", "ok"},
		"unshare":     {[]int{unix.SYS_UNSHARE}, "EPERM", "ok"},
		// The kernel refuses these arguments, if it gets to see them.
		"clone":           {[]int{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS}, "EPERM", "EINVAL"},
		"clone3":          {[]int{unix.SYS_CLONE3}, "ENOSYS", "EINVAL"},
		"a socket family": {[]int{unix.SYS_SOCKET, unix.AF_UNSPEC, unix.SOCK_STREAM}, "EPERM", "EAFNOSUPPORT"},
		"a plain socket":  {[]int{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM}, "ok", "ok"},
	} {
		assert.Equal(t, []string{c.with}, errnos(t, box, c.call), name)
		assert.Equal(t, []string{c.without}, errnos(t, weaken(box, noFilter), c.call), name)
	}
	const x32 = 1 << 30
	assert.Equal(t, []string{"ENOSYS", "ENOSYS"}, errnos(t, box, []int{unix.SYS_MSEAL}, []int{x32 | unix.SYS_GETPID}))
}

func TestAForeignABIIsRefused(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only on amd64 can a process call another ABI")
	}
	// The machine code is: mov eax, 20 (getpid on i386); int 0x80; ret.
	const getpid = `
import ctypes, mmap
page = mmap.mmap(-1, 4096, prot=7)
page.write(bytes.fromhex('b814000000cd80c3'))
ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()`
	box := open(t, Options{})
	want := map[int]int{0: 128 + int(unix.SIGSYS), 128 + int(unix.SIGSEGV): 128 + int(unix.SIGSEGV)} // The second kernel has no such ABI.
	unfiltered := python(t, weaken(box, noFilter), getpid).ExitCode
	require.Contains(t, want, unfiltered)
	assert.Equal(t, want[unfiltered], python(t, box, getpid).ExitCode)
}
