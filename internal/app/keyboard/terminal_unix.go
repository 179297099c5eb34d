//go:build unix

package keyboard

import (
	"os"

	"golang.org/x/sys/unix"
)

// translateNewlines undoes the part of raw mode that concerns output.
func translateNewlines(terminal *os.File) error {
	modes, err := unix.IoctlGetTermios(int(terminal.Fd()), getTermios)
	if err != nil {
		return err
	}
	modes.Oflag |= unix.OPOST
	return unix.IoctlSetTermios(int(terminal.Fd()), setTermios, modes)
}
