package sandbox

import (
	"cmp"
	"fmt"
	"time"
)

// What may go into a sandbox and come out of it in one run.
const (
	MaxCodeBytes   = 1 << 20
	MaxEnvBytes    = 64 << 10
	MaxInputFiles  = 1000
	MaxInputBytes  = 64 << 20 // all of Program.Files together
	MaxOutputFiles = 200
	MaxOutputBytes = 64 << 20 // all of out/ together
)

// Limits bound one run. A zero field takes its default; nothing is unlimited.
type Limits struct {
	// Timeout is the program's wall clock. The default is 10 seconds.
	Timeout time.Duration
	// MemoryMB defaults to 256. A cgroup applies it to all processes and scratch
	// files together. Without one it holds for each process, on Linux only.
	MemoryMB int
	// CPUs defaults to 1. A cgroup slows a program down to it. Without one, each
	// process is killed a second past CPUs times Timeout of processor time.
	CPUs float64
	// OutputBytes caps stdout, and stderr likewise. The default is 64 KiB.
	OutputBytes int
	// OpenFiles is for each process, and defaults to 256.
	OpenFiles int
	// FileSizeMB is for each file, and defaults to 128.
	FileSizeMB int
	// ScratchMB is for all files together, and defaults to 128. Docker and bubblewrap only.
	ScratchMB int
	// Processes counts threads too, and defaults to 128. Docker and bubblewrap only.
	Processes int
}

// Resolve fills in the defaults and refuses a value that is out of range.
func (l Limits) Resolve() (Limits, error) {
	l.Timeout = cmp.Or(l.Timeout, 10*time.Second)
	l.MemoryMB = cmp.Or(l.MemoryMB, 256)
	l.CPUs = cmp.Or(l.CPUs, 1)
	l.OutputBytes = cmp.Or(l.OutputBytes, 64<<10)
	l.OpenFiles = cmp.Or(l.OpenFiles, 256)
	l.FileSizeMB = cmp.Or(l.FileSizeMB, 128)
	l.ScratchMB = cmp.Or(l.ScratchMB, 128)
	l.Processes = cmp.Or(l.Processes, 128)
	return l, cmp.Or(
		within("timeout", l.Timeout, time.Millisecond, 24*time.Hour),
		within("memory (MB)", l.MemoryMB, 16, 1<<20),
		within("CPUs", l.CPUs, 0.01, 1024),
		within("output (bytes)", l.OutputBytes, 1, 64<<20),
		within("open files", l.OpenFiles, 32, 1<<20),
		within("file size (MB)", l.FileSizeMB, 1, 1<<20),
		within("scratch (MB)", l.ScratchMB, 1, 1<<20),
		within("processes", l.Processes, 16, 1<<20),
	)
}

func within[T cmp.Ordered](name string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("the sandbox limit on %s is %v; it must be from %v to %v", name, value, least, most)
}
