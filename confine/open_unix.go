//go:build unix

package confine

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// openNoFollow goes around os.Root, which follows a link that stays inside it
// even under O_NOFOLLOW. O_NONBLOCK is for a FIFO that took the file's place.
func (d *directory) openNoFollow(seen fs.FileInfo) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	conn, err := d.self.SyscallConn()
	if err != nil {
		return nil, err
	}
	var fd int
	if closed := conn.Control(func(dir uintptr) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			fd, err = unix.Openat(int(dir), seen.Name(), flags, 0)
		}
	}); closed != nil {
		return nil, closed
	}
	if errors.Is(err, unix.ELOOP) {
		return nil, errChanged
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), seen.Name()), nil
}
