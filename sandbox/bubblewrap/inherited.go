//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// inherited are the files that bwrap is started with, from descriptor 3 up.
type inherited struct {
	files []*os.File
	err   error
}

// add returns the descriptor from which bwrap can read content.
func (in *inherited) add(content []byte) string {
	f, err := memoryFile(content)
	in.files, in.err = append(in.files, f), errors.Join(in.err, err)
	return strconv.Itoa(2 + len(in.files))
}

func (in *inherited) close() {
	for _, f := range in.files {
		f.Close()
	}
}

// sealDescriptors keeps from programs whatever this process's parent left open to it. Go
// marks only its own descriptors as close-on-exec, and bwrap passes on all that it gets.
func sealDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("bwrap", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "bwrap")
	_, err = f.WriteAt(content, 0) // leaves the offset at the start
	return f, err
}
