package runner

import (
	"archive/tar"
	"bufio"
	"fmt"
	"io"

	"github.com/toolloop/toolloop/sandbox/filetree"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

const tarBlock = 512

// archive is what the runner unpacks in the scratch folder.
type archive struct {
	run   string
	files *transfer.Transfer
}

func (a archive) runHeader() *tar.Header {
	return &tar.Header{Format: tar.FormatGNU, Name: ".run", Size: int64(len(a.run)), Mode: 0o644}
}

func fileHeader(f filetree.File) *tar.Header {
	// GNU's format carries names as bytes, whatever the image's locales.
	header := &tar.Header{Format: tar.FormatGNU, Name: "work/" + f.Name, Size: f.Size, Mode: 0o644}
	if f.Executable {
		header.Mode = 0o755
	}
	return header
}

// size lets a length go in front of the archive, as closing stdin does not get
// through every transport.
func (a archive) size() int64 {
	size := byteCount(2 * tarBlock) // the archive's end
	add := func(h *tar.Header) {
		_ = tar.NewWriter(&size).WriteHeader(h) // send meets the same error
		size += byteCount((h.Size + tarBlock - 1) / tarBlock * tarBlock)
	}
	add(a.runHeader())
	for _, f := range a.files.Files() {
		add(fileHeader(f))
	}
	return int64(size)
}

func (a archive) send(to io.Writer, size int64) error {
	// Each write to a remote machine is a round trip.
	buffered := bufio.NewWriterSize(to, int(min(size+32, 1<<20)))
	fmt.Fprintln(buffered, size)
	w := tar.NewWriter(buffered)
	if err := w.WriteHeader(a.runHeader()); err != nil {
		return err
	}
	if _, err := io.WriteString(w, a.run); err != nil {
		return err
	}
	err := a.files.Send(func(f filetree.File) (io.WriteCloser, error) {
		return tarEntry{w}, w.WriteHeader(fileHeader(f))
	})
	if err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// tarEntry needs no closing: the next header ends it.
type tarEntry struct{ io.Writer }

func (tarEntry) Close() error { return nil }

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}
