// Package runner runs a program for a sandbox that can start one command far away and
// carry its three streams. That command is a shell script, the runner, which takes
// the files, starts the program, and sends back what it left.
package runner

import (
	_ "embed"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/filetree"
	"github.com/toolloop/toolloop/sandbox/internal/lang"
	"github.com/toolloop/toolloop/sandbox/internal/outdir"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

// runnerScript describes the protocol that this package speaks with it.
//
//go:embed runner.sh
var runnerScript string

const (
	// BootScript runs its arguments without the image's environment. Numerical
	// libraries would start a thread for each of the host's cores, and on a large
	// host fail at the process limit.
	BootScript = `exec env -i PATH="$PATH" HOME=/tmp/home LANG=C.UTF-8 OMP_NUM_THREADS="$0" sh -c "$@"`
	// ExpireScript ends the container from inside. The runner sees the alarm once
	// the program is dead.
	ExpireScript = `kill -ALRM 1; kill -9 -1`
)

// Arguments follow sh -c [BootScript], which must be process 1 of its namespace.
func Arguments(l sandbox.Limits) []string {
	command := []string{fmt.Sprint(math.Ceil(l.CPUs)), runnerScript, "sh", ExpireScript}
	for _, language := range lang.All() {
		command = append(command, language.Interpreter)
	}
	return command
}

func newTransfer(p sandbox.Program) *transfer.Transfer {
	language, _ := lang.Find(p.Language)
	files := transfer.New(p.Tree, language.Script, p.OutputDir, outdir.New(sandbox.MaxOutputFiles, sandbox.MaxOutputBytes))
	files.Add(language.Script, []byte(p.Code))
	for _, f := range p.Files {
		files.Add(f.Name, f.Data)
	}
	return files
}

// CheckRoom refuses input that would run into a limit before the program began.
// roomIs tells a model where the limit on all files together comes from.
func CheckRoom(p sandbox.Program, fileSizeMB, roomMB int, roomIs string) error {
	const page = 4 << 10
	files := newTransfer(p).Files()
	size, largest := int64(sandbox.MaxEnvBytes), filetree.File{}
	for _, f := range files {
		if size += f.Size + page; f.Size > largest.Size {
			largest = f
		}
	}
	if largest.Size > int64(fileSizeMB)<<20 {
		return sandbox.Refusal("the file %.80q is larger than %d MiB, this sandbox's limit for a file", largest.Name, fileSizeMB)
	}
	if size > int64(roomMB)<<20 {
		return sandbox.Refusal("the input files do not fit in %d MiB, which is %s; the largest of the %d is %.80q, with %d bytes",
			roomMB, roomIs, len(files)-1, largest.Name, largest.Size)
	}
	return nil
}

// runFile returns the script that tells the runner what to start and what to send back.
func runFile(p sandbox.Program, timeout time.Duration, collect string) string {
	language, _ := lang.Find(p.Language)
	var run strings.Builder
	fmt.Fprintf(&run, "deadline=%.0f collect=%s\nprogram() {\n", (timeout + deadlineMargin).Seconds(), collect)
	run.WriteString("exec ")
	if len(p.Env) > 0 {
		// The interpreter is looked up first, since Env may replace PATH.
		run.WriteString("env")
		for _, entry := range p.Env {
			run.WriteString(" '" + strings.ReplaceAll(entry, "'", `'\''`) + "'")
		}
		fmt.Fprintf(&run, ` "$(command -v %s)"`, language.Interpreter)
	} else {
		run.WriteString(language.Interpreter)
	}
	fmt.Fprintf(&run, " %s %s\n}\n", strings.Join(language.Flags, " "), language.Script)
	return run.String()
}
