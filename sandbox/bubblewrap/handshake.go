//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// startTime bounds the making of a sandbox on a busy host.
const startTime = time.Minute

var errNotStarted = errors.New("bwrap ended before the sandbox was ready")

// handshake is a socket to which process 1 writes a line once the sandbox is built.
// The kernel adds the writer's process id, as it is known outside.
type handshake struct {
	ours   *net.UnixConn
	theirs *os.File
}

func newHandshake() (*handshake, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "handshake"), os.NewFile(uintptr(fds[1]), "handshake")
	defer ours.Close()
	if err := unix.SetsockoptInt(fds[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err != nil {
		return nil, errors.Join(os.NewSyscallError("setsockopt", err), theirs.Close())
	}
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, errors.Join(err, theirs.Close())
	}
	return &handshake{conn.(*net.UnixConn), theirs}, nil
}

func (h *handshake) close() {
	h.ours.Close()
	h.theirs.Close()
}

// locate implements supervisor.Job.Locate. Process 1 leads a group of its own, and the
// working directory is reached through its root.
func (h *handshake) locate() (dir string, group int, err error) {
	pid, err := h.await()
	if err != nil {
		return "", 0, err
	}
	// When the host runs out of memory, the program is the one to go. If this
	// fails, it takes its chance with the rest.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
	return fmt.Sprintf("/proc/%d/root%s", pid, workDir), pid, nil
}

func (h *handshake) await() (pid int, err error) {
	// Without our copy of the other end, the socket ends when bwrap does.
	if err := cmp.Or(h.theirs.Close(), h.ours.SetReadDeadline(time.Now().Add(startTime))); err != nil {
		return 0, err
	}
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	n, length, _, _, err := h.ours.ReadMsgUnix(make([]byte, 1), control)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return 0, fmt.Errorf("bwrap did not make a sandbox in %v", startTime)
	} else if n <= 0 {
		return 0, errNotStarted
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(control[:length])
	if err != nil {
		return 0, err
	}
	writer, err := unix.ParseUnixCredentials(&unix.SocketControlMessage{Header: header, Data: data})
	if err != nil {
		return 0, err
	}
	return int(writer.Pid), nil
}
