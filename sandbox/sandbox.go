// Package sandbox runs a short program that nobody has vouched for, and
// reports what it printed and the files it made.
//
// Every Sandbox here promises that:
//   - a program ends when its time or its output runs out;
//   - it inherits none of the caller's environment, and its stdin is empty;
//   - no file name, going in or coming out, leaves its folder;
//   - only regular files come out, and none in [Program.OutputDir] is hidden or executable;
//   - a program that fails is a [Result], and a sandbox that fails is an [Error].
//
// Isolation is up to the implementation. Packages docker, bubblewrap and e2b
// provide it. [Subprocess] provides none.
package sandbox

import (
	"context"

	"github.com/toolloop/toolloop/sandbox/filetree"
)

// Sandbox runs programs. An implementation is safe for concurrent use, refuses
// what [Program.Validate] refuses, and stops the program when ctx ends. Its
// error is then ctx.Err(), and otherwise an [*Error].
type Sandbox interface {
	Run(ctx context.Context, p Program) (Result, error)
}

// TreeSandbox is a Sandbox that honours [Program.Tree], as all those here do. If
// one of the tree's files cannot be read, Run returns that error as it is.
type TreeSandbox interface {
	Sandbox
	// Check returns the [*Error] with which Run would refuse p. It opens no file.
	Check(p Program) error
}

// The values of [Result.Killed].
const (
	KilledTimeout = "timeout" // it outlasted Limits.Timeout
	KilledOutput  = "output"  // it printed more than Limits.OutputBytes
	KilledOOM     = "oom"     // it, or a child of it, outgrew Limits.MemoryMB
	KilledCrash   = "crash"   // it took its container down, as too many processes do under gVisor
	KilledCPU     = "cpu"     // it used up its processor time, where no cgroup slows it down
)

// Result is how a program ended.
type Result struct {
	// ExitCode is 128 plus the signal's number when a signal ended the program.
	ExitCode int
	// Stdout and Stderr are valid UTF-8: other bytes become U+FFFD.
	Stdout, Stderr string
	TimedOut       bool
	// Killed names the limit that the program ran into, or is empty.
	Killed string
	// Truncated says that the end of Stdout or Stderr is missing.
	Truncated bool
	// Outputs lists, by path, the files that arrived in Program.OutputDir.
	// Nothing is collected from a program that the sandbox had to stop.
	Outputs []Output
	// Changed and Removed say, by name, how the working directory differs from
	// Program.Tree. The content is read from the tree's spool.
	Changed []filetree.File
	Removed []string
	// OutputError says why no file was kept, or which were left out. It names no
	// host path, and the rest of the result stands.
	OutputError string
}

// Output is a file that a program left in out/.
type Output struct {
	Path   string // relative to Program.OutputDir, with forward slashes
	Size   int64
	SHA256 string // in hexadecimal
}
