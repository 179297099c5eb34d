//go:build unix

package localserver

import (
	"errors"
	"os"
	"syscall"
)

// tryLock uses flock, whose lock belongs to the open file and so passes to a child.
func tryLock(path string, mode lockMode) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	how := syscall.LOCK_SH
	if mode == exclusive {
		how = syscall.LOCK_EX
	}
	if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = errLocked
		}
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return file, nil
}

// unlock releases the lock explicitly. Close alone might not: a child that another
// goroutine is forking has a copy of the descriptor until it execs.
func unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}

// signalServer signals the whole group, since the program may be a wrapper script.
func signalServer(pid int, kill bool) error {
	signal := syscall.SIGTERM
	if kill {
		signal = syscall.SIGKILL
	}
	err := syscall.Kill(-pid, signal)
	// macOS answers EPERM for a group of processes that are already exiting.
	if errors.Is(err, syscall.ESRCH) || errors.Is(err, syscall.EPERM) {
		return nil
	}
	return err
}
