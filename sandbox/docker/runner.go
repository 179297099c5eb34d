package docker

import (
	"archive/tar"
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"math"
	"path"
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
	// bootScript runs its arguments without the image's environment. Numerical
	// libraries would start a thread for each of the host's cores, and on a large
	// host fail at the process limit.
	bootScript = `exec env -i PATH="$PATH" HOME=/tmp/home LANG=C.UTF-8 OMP_NUM_THREADS="$0" sh -c "$@"`
	// expireScript ends the container from inside. The runner sees the alarm once
	// the program is dead.
	expireScript = `kill -ALRM 1; kill -9 -1`
)

func runnerCommand(l sandbox.Limits) []string {
	command := []string{fmt.Sprint(math.Ceil(l.CPUs)), runnerScript, "sh", expireScript}
	for _, language := range lang.All() {
		command = append(command, language.Interpreter)
	}
	return command
}

// checkRoom refuses input that would run into a limit before the program began.
func checkRoom(p sandbox.Program, l sandbox.Limits) error {
	const page = 4 << 10
	size := int64(len(p.Code) + sandbox.MaxEnvBytes)
	for _, f := range p.Files {
		if int64(len(f.Data)) > int64(l.FileSizeMB)<<20 {
			return sandbox.Refusal("the file %.80q is larger than %d MiB, this sandbox's limit for a file", f.Name, l.FileSizeMB)
		}
		size += int64(len(f.Data) + page)
	}
	if room := min(l.ScratchMB, l.MemoryMB/2); size > int64(room)<<20 {
		return sandbox.Refusal("the input files do not fit in %d MiB, which is this sandbox's scratch space or half its memory", room)
	}
	return nil
}

// archiveFiles returns what the runner unpacks in the scratch folder.
func archiveFiles(p sandbox.Program, timeout time.Duration) []sandbox.File {
	language, _ := lang.Find(p.Language)
	var run strings.Builder
	fmt.Fprintf(&run, "deadline=%.0f collect=%t\nprogram() {\n", (timeout + deadlineMargin).Seconds(), p.OutputDir != "")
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

	files := []sandbox.File{
		{Name: ".run", Data: []byte(run.String())},
		{Name: path.Join("work", language.Script), Data: []byte(p.Code)},
	}
	for _, f := range p.Files {
		files = append(files, sandbox.File{Name: path.Join("work", f.Name), Data: f.Data})
	}
	return files
}

type byteCount int

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

// archiveSize lets a length go in front of the archive, as closing stdin does
// not get through every transport.
func archiveSize(files []sandbox.File) (int, error) {
	var n byteCount
	err := writeArchive(&n, files)
	return int(n), err
}

func sendArchive(to io.Writer, size int, files []sandbox.File) error {
	w := bufio.NewWriterSize(to, 32<<10)
	fmt.Fprintln(w, size)
	if err := writeArchive(w, files); err != nil {
		return err
	}
	return w.Flush()
}

func writeArchive(to io.Writer, files []sandbox.File) error {
	w := tar.NewWriter(to)
	for _, f := range files {
		// GNU's format carries names as bytes, whatever the image's locales.
		header := &tar.Header{Format: tar.FormatGNU, Name: f.Name, Size: int64(len(f.Data)), Mode: 0o644}
		if err := w.WriteHeader(header); err != nil {
			return err
		}
		if _, err := w.Write(f.Data); err != nil {
			return err
		}
	}
	return w.Close()
}
