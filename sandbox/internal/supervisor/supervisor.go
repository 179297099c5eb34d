// Package supervisor runs a program for a sandbox that starts it as a local
// process. It moves the files, holds the clock, caps the output, and ends what is left.
//
// Package sandbox imports this one, so the types here only mirror that package's,
// and convert to them.
package supervisor

import (
	"fmt"
	"math"
	"os/exec"
	"time"

	"github.com/toolloop/toolloop/sandbox/filetree"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

// Job is one run of a program.
type Job struct {
	// Cmd runs a shell that executes [Limits.Prelude] before the program. The
	// supervisor connects its streams, and gives it a session of its own.
	Cmd    *exec.Cmd
	Limits Limits
	Files  *transfer.Transfer
	// Locate is called once Cmd has started. It returns the empty working directory,
	// and the process group whose death ends the program and, after it, Cmd.
	Locate func() (dir string, group int, err error)
	// AsOwner, if set, wraps each creation of a file in the working directory.
	AsOwner func(create func() error) error
	// OutOfMemory, if set, reports afterwards whether a process was killed for memory.
	OutOfMemory func() bool
}

// Limits converts from a sandbox.Limits that has been resolved.
type Limits struct {
	Timeout     time.Duration
	MemoryMB    int
	CPUs        float64
	OutputBytes int
	OpenFiles   int
	FileSizeMB  int
	ScratchMB   int
	Processes   int
}

// Prelude is a shell script that sets the limits of a process, which Go cannot do for
// a child alone, and then waits until the files are in place. Setting a limit fails
// only when a lower one is already in force.
func (l Limits) Prelude(limitMemory bool) string {
	script := fmt.Sprintf("ulimit -c 0; ulimit -t %d; ulimit -S -t %d; ulimit -f %d; ulimit -n %d;",
		l.cpuSeconds()+1, l.cpuSeconds(), l.FileSizeMB*2048, l.OpenFiles)
	if limitMemory {
		// Data, not address space, of which libraries reserve far more than they use.
		script += fmt.Sprintf(" ulimit -d %d;", l.MemoryMB*1024)
	}
	return "{ " + script + " } 2>/dev/null; read -r _ || exit; exec </dev/null\n"
}

func (l Limits) cpuSeconds() int { return int(math.Ceil(l.Timeout.Seconds()*l.CPUs)) + 1 }

// Output is satisfied by sandbox.Output.
type Output interface {
	~struct {
		Path   string
		Size   int64
		SHA256 string
	}
}

// Result converts to sandbox.Result.
type Result[O Output] struct {
	ExitCode       int
	Stdout, Stderr string
	TimedOut       bool
	Killed         string
	Truncated      bool
	Outputs        []O
	Changed        []filetree.File
	Removed        []string
	OutputError    string
}

// The values of Result.Killed, as package sandbox publishes them.
const (
	killedTimeout = "timeout"
	killedOutput  = "output"
	killedOOM     = "oom"
	killedCPU     = "cpu"
)
