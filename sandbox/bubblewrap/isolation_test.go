//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

func TestContract(t *testing.T) {
	contract.Test(t, func(t *testing.T, l sandbox.Limits) sandbox.Sandbox { return limited(t, l) })
}

// stops shows that a program fails in box, and succeeds once the defence is gone.
func stops(t *testing.T, box *Sandbox, p sandbox.Program, with string, weakness func(*launcher)) {
	t.Helper()
	got := contract.Run(t, box, p)
	assert.NotZero(t, got.ExitCode)
	assert.Contains(t, got.Stderr, with)
	got = contract.Run(t, weaken(box, weakness), p)
	assert.Zero(t, got.ExitCode, "without the defence: %s", got.Stderr)
}

func TestTheHostsNetworkIsOutOfReach(t *testing.T) {
	box := open(t, Options{})
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer tcp.Close()
	name := fmt.Sprint("bubblewrap-test-", os.Getpid())
	abstract, err := net.Listen("unix", "@"+name)
	require.NoError(t, err)
	defer abstract.Close()

	for _, connect := range []string{
		fmt.Sprintf("socket.create_connection(('127.0.0.1', %d))", tcp.Addr().(*net.TCPAddr).Port),
		fmt.Sprintf(`socket.socket(socket.AF_UNIX).connect('\0%s')`, name),
	} {
		stops(t, box, contract.Python("import socket; "+connect), "ConnectionRefusedError", dropping("--unshare-net"))
	}
	assert.Empty(t, sh(t, box, "tail -n +2 /proc/net/route").Stdout)
}

func TestOnlySystemFoldersAreSeen(t *testing.T) {
	box, dir := open(t, Options{}), publicDir(t)
	write(t, filepath.Join(dir, "secret"), "", 0o644)
	stops(t, box, contract.Sh("cat "+dir+"/secret"), "No such file", mounting("--ro-bind", dir, dir))

	assert.Subset(t, strings.Fields(`/bin /dev /etc /lib /lib32 /lib64 /proc /sbin /tmp /usr /tmp/home /tmp/work
		/etc/alternatives /etc/fonts /etc/group /etc/hosts /etc/ld.so.cache /etc/matplotlibrc /etc/passwd
		/dev/fd /dev/null /dev/random /dev/shm /dev/stderr /dev/stdin /dev/stdout /dev/urandom /dev/zero`),
		strings.Fields(sh(t, box, "echo /* /etc/* /dev/* /tmp/*").Stdout))
	assert.Equal(t, "0\n1\n2\n3\n", sh(t, box, "exec ls /proc/self/fd").Stdout, "the streams, and the listing's own")
}

func TestADescriptorThatTheWorkerInheritedIsNotPassedOn(t *testing.T) {
	dir := publicDir(t)
	write(t, filepath.Join(dir, "secret"), "", 0o644)
	folder, err := os.Open(dir)
	require.NoError(t, err)
	defer folder.Close()
	// Unlike Go's own, this copy stays open in a child.
	fd, err := unix.FcntlInt(folder.Fd(), unix.F_DUPFD, 100)
	require.NoError(t, err)
	defer unix.Close(fd)

	read := contract.Python(fmt.Sprintf("import os; os.open('secret', os.O_RDONLY, dir_fd=%d)", fd))
	stops(t, open(t, Options{}), read, "Bad file descriptor", func(*launcher) {
		_, err := unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0)
		require.NoError(t, err)
	})
}

func TestOnlyScratchSpaceIsWritable(t *testing.T) {
	box, dir := open(t, Options{}), publicDir(t)
	assert.Equal(t, "/dev/shm\n/tmp\n",
		sh(t, box, `for d in /etc /dev $(cut -d' ' -f2 /proc/mounts | sort -u); do mkdir "$d/x" 2>/dev/null && echo "$d"; done`).Stdout)

	// Anyone may write to this folder, so that it is the mount which refuses.
	require.NoError(t, os.Chmod(dir, 0o777))
	box = weaken(box, func(l *launcher) {
		l.view.mounts = append([]string{}, l.view.mounts...)
		require.NoError(t, l.view.show(dir))
	})
	stops(t, box, contract.Sh("touch "+dir+"/x"), "Read-only file system", mounting("--bind", dir, dir))
}

func TestNoPrivilege(t *testing.T) {
	box := open(t, Options{})
	assert.Equal(t, "65534 65534\nNoNewPrivs:\t1\n", sh(t, box,
		`echo $(id -u) $(id -g); grep -E '^(Cap|NoNewPrivs)' /proc/self/status | grep -v '0000000000000000$'`).Stdout)

	// Only a capability opens a file that its owner has closed.
	stops(t, box, contract.Sh(": >f; chmod 0 f; cat f"), "Permission denied", func(l *launcher) {
		l.isolation = append(without(l.isolation), "--cap-add", "CAP_DAC_OVERRIDE")
	})
}

func TestAWorkerThatIsRootLendsNothingOfIt(t *testing.T) {
	dir := publicDir(t)
	box := weaken(open(t, Options{}), mounting("--ro-bind", dir, dir))
	write(t, filepath.Join(dir, "private"), "", 0o660)
	read := contract.Sh("cat " + dir + "/private")
	if os.Geteuid() == 0 {
		stops(t, box, read, "Permission denied", func(l *launcher) { l.user = nil })
	} else {
		assert.Zero(t, contract.Run(t, box, read).ExitCode, "an ordinary user's program is that user")
	}
}

func TestNoNestedUserNamespace(t *testing.T) {
	nest := contract.Sh("unshare --user true")
	box, allowNesting := open(t, Options{}), dropping("--disable-userns")
	t.Run("by the filter alone", func(t *testing.T) { stops(t, weaken(box, allowNesting), nest, "not permitted", noFilter) })
	t.Run("by bwrap alone", func(t *testing.T) { stops(t, weaken(box, noFilter), nest, "No space left", allowNesting) })
}

func TestTheWorkersProcessAndEnvironmentAreUnseen(t *testing.T) {
	t.Setenv("WORKER_SECRET", "hunter2")
	box := open(t, Options{})
	assert.Equal(t, "HOME=/tmp/home\nLANG=C.UTF-8\nOMP_NUM_THREADS=1\nPATH=/usr/local/bin:/usr/bin:/bin\nPWD=/tmp/work\n",
		sh(t, box, "env | grep -Ev '^(_|SHLVL)=' | sort; cat /proc/*/environ | grep -a hunter2").Stdout)
	assert.Equal(t, "/proc/1 /proc/2\n", sh(t, box, "echo /proc/[0-9]*").Stdout)

	find := contract.Sh(fmt.Sprintf("cat /proc/%d/cmdline", os.Getpid()))
	stops(t, box, find, "No such file", dropping("--unshare-pid", "--as-pid-1"))
}

func TestTheProgramsEnvironmentDoesNotReachBwrap(t *testing.T) {
	p := contract.Sh("echo $LD_PRELOAD")
	p.Env = []string{"LD_PRELOAD=/none.so"}
	got := contract.Run(t, open(t, Options{}), p)
	assert.Equal(t, "/none.so\n", got.Stdout)
	assert.Equal(t, 2, strings.Count(got.Stderr, "/none.so"), "the loader complains for process 1 and the program, and not outside")
}

func TestNothingIsKeptBetweenRuns(t *testing.T) {
	box, dir := open(t, Options{}), publicDir(t)
	require.NoError(t, os.Chmod(dir, 0o777))
	const places = "for d in . ~ /tmp /dev/shm /shared; do "
	leave, find := places+"touch $d/left; done; ipcmk -Q", places+"ls $d/left; done; tail -n +2 /proc/sysvipc/msg"
	assert.Contains(t, sh(t, box, leave).Stdout, "Message queue id")
	assert.Empty(t, sh(t, box, find).Stdout)

	box = weaken(box, mounting("--bind", dir, "/shared"))
	sh(t, box, leave)
	assert.Equal(t, "/shared/left\n", sh(t, box, find).Stdout, "a folder of the host's would keep it")
}

func TestRunsAtOnceSeeNothingOfEachOther(t *testing.T) {
	const runs = 20
	box := open(t, Options{MaxRunning: runs})
	var all sync.WaitGroup
	for i := range runs {
		all.Go(func() {
			got, err := box.Run(t.Context(), sandbox.Program{
				Language: "sh",
				Code:     `cp mine-* ~; cp mine-* /dev/shm; sleep 0.5; cat mine-* ~/* /dev/shm/*; grep -ahoz '^RUN=.*' /proc/*/environ | sort -zu`,
				Files:    []sandbox.File{{Name: fmt.Sprint("mine-", i), Data: fmt.Appendln(nil, i)}},
				Env:      []string{fmt.Sprint("RUN=", i)},
			})
			assert.NoError(t, err)
			assert.Equal(t, fmt.Sprintf("%d\n%[1]d\n%[1]d\nRUN=%[1]d\x00", i), got.Stdout)
		})
	}
	all.Wait()
}

func TestProcess1CannotBeDisarmed(t *testing.T) {
	box := open(t, Options{})
	assert.Equal(t, sandbox.Result{ExitCode: 5, Stdout: "here\n"}, sh(t, box, "kill -STOP 1; kill -9 1; echo here; exit 5"))
	assert.Contains(t, python(t, box, "open('/proc/1/mem', 'r+b')").Stderr, "Read-only file system")
}

func TestOrdinaryProgramsWork(t *testing.T) {
	assert.Equal(t, sandbox.Result{Stdout: "nobody [1, 2] 3\n", Stderr: "by name"}, python(t, open(t, Options{}), `
import getpass, multiprocessing, socket, subprocess
server = socket.create_server(('localhost', 0))
socket.create_connection(server.getsockname())
with multiprocessing.get_context('fork').Pool(2) as pool:
    print(getpass.getuser(), pool.map(abs, [-1, -2]), subprocess.getoutput("awk 'BEGIN { print 3 }'"))
open('/dev/stderr', 'w').write('by name')`))
}
