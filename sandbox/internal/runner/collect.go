package runner

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/outdir"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

// maxArchiveBytes bounds what a runner may send back: out/ with the inputs that
// were put in it, or its whole scratch space, and as much again for headers.
func maxArchiveBytes(l sandbox.Limits) int64 {
	return max(sandbox.MaxOutputBytes+sandbox.MaxInputBytes+outdir.MaxEntries*2048, 2*int64(l.ScratchMB)<<20)
}

var errUnreadable = errors.New("the files could not be read to their end")

// collect reads the files that the runner sends, and returns why they are refused.
func (s *Session) collect(said report, within time.Duration) error {
	if !said.hasOutputs && s.files.Wanted() == "." {
		return errUnreadable
	} else if !said.hasOutputs {
		return nil
	}
	defer time.AfterFunc(within, s.HangUp).Stop()
	refusal := readOutputs(s.stdout, s.mark, s.files, maxArchiveBytes(s.limits))
	// The rest must not block stderr, which shares the connection.
	go func() { _, _ = io.Copy(io.Discard, s.stdout) }()
	<-s.stderrDone
	return refusal
}

func readOutputs(r *bufio.Reader, mark []byte, files *transfer.Transfer, maxBytes int64) error {
	archive := &io.LimitedReader{R: &section{r: r, mark: mark}, N: maxBytes}
	err := readArchive(archive, files)
	if err == nil {
		_, err = io.Copy(io.Discard, archive) // tar's padding
	}
	if archive.N == 0 {
		return fmt.Errorf("the files take more than %d MiB", maxBytes>>20)
	}
	if err != nil {
		return err
	}
	if tarExitCode, err := readLine(r); err != nil || tarExitCode != "0" {
		return errUnreadable
	}
	return nil
}

func readArchive(archive io.Reader, files *transfer.Transfer) error {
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
			err = files.File(entryName(h.Name), h.Size, h.Mode&0o100 != 0, entries)
		case h.Typeflag == tar.TypeLink:
			err = files.HardLink(entryName(h.Name), entryName(h.Linkname))
		default:
			err = files.Special(entryName(h.Name))
		}
		if err != nil {
			return err
		}
	}
}

func entryName(inArchive string) string { return strings.TrimPrefix(inArchive, "./") }
