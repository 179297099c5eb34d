package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// messageReader passes on the lines of a child's output that are JSON-RPC, and
// logs the others. Servers do print banners there, and one would end the session.
type messageReader struct {
	io.Closer
	lines   *bufio.Scanner
	log     *childLog
	pending []byte
}

func newMessageReader(stdout io.ReadCloser, log *childLog) *messageReader {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessageBytes)
	return &messageReader{Closer: stdout, lines: lines, log: log}
}

func (r *messageReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		if !r.lines.Scan() {
			if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
				return 0, fmt.Errorf("the server sent a message of over %d MiB", maxMessageBytes>>20)
			}
			return 0, cmp.Or(r.lines.Err(), io.EOF)
		}
		line := bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF")))
		if isMessage(line) {
			r.pending = append(bytes.Clone(line), '\n')
		} else {
			r.log.print("stdout", line)
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func isMessage(line []byte) bool {
	_, err := jsonrpc.DecodeMessage(line)
	return err == nil && json.Valid(line)
}
