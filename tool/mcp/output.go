package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/time/rate"

	"github.com/toolloop/toolloop/internal/text"
)

const (
	maxLogLineBytes   = 1 << 10
	logBurstLines     = 200
	logLinesPerSecond = 5
	tailLines         = 8
)

// childLog passes what a child prints on to the log, at a bounded rate.
type childLog struct {
	log     *slog.Logger
	limiter *rate.Limiter

	mu      sync.Mutex
	last    []string
	dropped int
}

func newChildLog(log *slog.Logger) *childLog {
	return &childLog{log: log, limiter: rate.NewLimiter(logLinesPerSecond, logBurstLines)}
}

// drain reads to the end, so that the child never blocks on a full pipe.
func (l *childLog) drain(stderr io.Reader) {
	reader := bufio.NewReaderSize(stderr, 4*maxLogLineBytes)
	for continued := false; ; {
		line, more, err := reader.ReadLine()
		if err != nil {
			break
		}
		if !continued {
			l.print("stderr", line)
		}
		continued = more
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reportDropped()
}

func (l *childLog) print(stream string, raw []byte) {
	line := text.Line(string(raw), maxLogLineBytes)
	if line == "" {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = append(l.last[max(0, len(l.last)+1-tailLines):], line)
	if !l.limiter.Allow() {
		l.dropped++
		return
	}
	l.reportDropped()
	l.log.Info("the MCP server printed", stream, line)
}

func (l *childLog) reportDropped() {
	if l.dropped > 0 {
		l.log.Warn("the MCP server prints too much", "lines_dropped", l.dropped)
		l.dropped = 0
	}
}

func (l *childLog) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.last, " | ")
}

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
