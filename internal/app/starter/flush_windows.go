package starter

import (
	"os"

	"golang.org/x/sys/windows"
)

func flushInput(terminal *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(terminal.Fd()))
}
