package runner

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// section reads a stream up to the next mark, which it consumes. A stream that
// ends first gives io.ErrUnexpectedEOF, after all of its bytes.
type section struct {
	r     *bufio.Reader
	mark  []byte
	ended bool
}

func (s *section) Read(p []byte) (int, error) {
	if s.ended {
		return 0, io.EOF
	}
	first, err := s.r.Peek(1)
	if err != nil {
		return 0, io.ErrUnexpectedEOF
	}
	if first[0] == s.mark[0] {
		// Only what may be the start of a mark waits for more to arrive.
		if next, _ := s.r.Peek(len(s.mark)); bytes.Equal(next, s.mark) {
			s.ended = true
			_, _ = s.r.Discard(len(s.mark))
			return 0, io.EOF
		}
	}
	ready, _ := s.r.Peek(s.r.Buffered())
	if i := bytes.IndexByte(ready[1:], s.mark[0]); i >= 0 {
		ready = ready[:1+i]
	}
	return s.r.Discard(copy(p, ready))
}

// readLine takes no more memory than the reader's buffer.
func readLine(r *bufio.Reader) (string, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return strings.TrimSuffix(string(line), "\n"), err
}

// report is the runner's word on how the program ended.
type report struct {
	exitCode   int
	oom        bool
	hasOutputs bool
}

func readReport(r *bufio.Reader) (report, error) {
	line, err := readLine(r)
	if err != nil {
		return report{}, err
	}
	var exitCode, outputs uint8
	var kills uint64
	if _, err := fmt.Sscanf(line, "%d %d %d", &exitCode, &kills, &outputs); err != nil {
		return report{}, fmt.Errorf("the runner's report reads %.40q", line)
	}
	return report{exitCode: int(exitCode), oom: kills > 0, hasOutputs: outputs > 0}, nil
}
