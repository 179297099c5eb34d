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
	"github.com/toolloop/toolloop/sandbox/internal/lang"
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
