package docker

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/outdir"
)

// maxArchiveBytes has room for inputs that were put in out/, and for headers.
const maxArchiveBytes = sandbox.MaxOutputBytes + sandbox.MaxInputBytes + outdir.MaxEntries*2048

var errUnreadable = errors.New("out/ could not be read to its end")

func (c *container) collect(p sandbox.Program) (outputs []sandbox.Output, problem string) {
	defer time.AfterFunc(transferTime(sandbox.MaxOutputBytes), c.hangUp).Stop()
	files := outdir.New(sandbox.MaxOutputFiles, sandbox.MaxOutputBytes)
	for _, f := range p.Files {
		files.Input(f.Name, f.Data)
	}
	refusal := readOutputs(c.stdout, c.mark, files)
	// The rest must not block stderr, which shares the connection.
	go func() { _, _ = io.Copy(io.Discard, c.stdout) }()
	<-c.stderrDone

	saved, problem := files.Save(p.OutputDir, refusal)
	for _, s := range saved {
		outputs = append(outputs, sandbox.Output(s))
	}
	return outputs, problem
}

func readOutputs(r *bufio.Reader, mark []byte, files *outdir.Collector) error {
	archive := &io.LimitedReader{R: &section{r: r, mark: mark}, N: maxArchiveBytes}
	err := readArchive(archive, files)
	if err == nil {
		_, err = io.Copy(io.Discard, archive) // tar's padding
	}
	if archive.N == 0 {
		return fmt.Errorf("out/ holds more than %d MiB", sandbox.MaxOutputBytes>>20)
	}
	if err != nil {
		return err
	}
	if tarExitCode, err := readLine(r); err != nil || tarExitCode != "0" {
		return errUnreadable
	}
	return nil
}

func readArchive(archive io.Reader, files *outdir.Collector) error {
	for entries := tar.NewReader(archive); ; {
		h, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // files checks the names
			return errUnreadable
		case h.Typeflag == tar.TypeDir:
			err = files.Folder()
		case h.Typeflag == tar.TypeReg:
			err = files.File(h.Name, h.Size, entries)
		case h.Typeflag == tar.TypeLink:
			err = files.HardLink(h.Name, h.Linkname)
		default:
			err = files.Special(h.Name)
		}
		if err != nil {
			return err
		}
	}
}
