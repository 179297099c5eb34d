package runner

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/capture"
	"github.com/toolloop/toolloop/sandbox/internal/prepare"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

const (
	// stopTime is how long the runner has to stop a program, before it is killed itself.
	stopTime = 2 * time.Second
	// deadlineMargin puts the runner's own deadline behind the one outside.
	deadlineMargin = 5 * time.Second
)

// transferTime bounds moving that many bytes to or from a runner.
func transferTime(bytes int64) time.Duration {
	return 15*time.Second + time.Duration(bytes>>20)*time.Second
}

// LongestRun bounds the time from [Session.Load] to the end of [Session.Supervise].
func LongestRun(l sandbox.Limits) time.Duration {
	return 2*transferTime(maxArchiveBytes(l)) + l.Timeout
}

// Session is our end of the conversation with one runner. Call Attach, Greet, Load
// and Supervise in that order, and HangUp at any time.
type Session struct {
	limits sandbox.Limits
	files  *transfer.Transfer // once it has a program
	// mark ends the program's output. A program that digs it out of the runner's
	// memory can forge its own result, and nothing else.
	mark []byte

	stdin      io.Writer
	hangUp     func()
	stdout     *bufio.Reader
	stderr     *capture.Buffer
	stderrDone chan struct{} // closed at stderr's mark, or its end
	ended      chan struct{}
}

// NewSession takes limits that have been resolved.
func NewSession(l sandbox.Limits) *Session {
	return &Session{
		limits:     l,
		mark:       []byte("\x1e" + rand.Text()),
		hangUp:     func() {},
		stderr:     capture.New(l.OutputBytes),
		stderrDone: make(chan struct{}),
		ended:      make(chan struct{}),
	}
}

// Attach connects the runner's streams. receive copies its output until that ends,
// or until stdin is closed.
func (s *Session) Attach(stdin io.WriteCloser, receive func(stdout, stderr io.Writer)) {
	stdoutR, stdoutW := io.Pipe()
	stderrR, stderrW := io.Pipe()
	s.stdin, s.stdout = stdin, bufio.NewReaderSize(stdoutR, 32<<10)
	s.hangUp = func() {
		stdin.Close()
		stdoutW.Close()
	}
	go func() {
		receive(stdoutW, stderrW)
		stdoutW.Close()
		stderrW.Close()
		close(s.ended)
	}()
	go func() {
		_, _ = io.Copy(s.stderr, &section{r: bufio.NewReader(stderrR), mark: s.mark})
		close(s.stderrDone)
		_, _ = io.Copy(io.Discard, stderrR)
	}()
}

// HangUp closes the streams, which ends every wait for the runner.
func (s *Session) HangUp() { s.hangUp() }

// Ended is closed when the streams have ended.
func (s *Session) Ended() <-chan struct{} { return s.ended }

// Greet returns, once the runner waits for a program, the interpreters that it found.
func (s *Session) Greet() ([]string, error) {
	_, _ = fmt.Fprintf(s.stdin, "%s\n", s.mark) // a failure shows in the reply
	return s.Expect("ready")
}

// Expect reads a line that starts with word, and returns its other words.
func (s *Session) Expect(word string) ([]string, error) {
	line, err := readLine(s.stdout)
	if words := strings.Fields(line); err == nil && len(words) > 0 && words[0] == word {
		return words[1:], nil
	}
	s.HangUp()
	<-s.stderrDone
	said, _ := s.stderr.Text()
	return nil, fmt.Errorf("the runner ended before it was %s, saying %.300q", word, strings.TrimSpace(line+" "+said))
}

// Load hands over the program and returns once it is starting.
func (s *Session) Load(ctx context.Context, p sandbox.Program) error {
	s.files = prepare.Transfer(p)
	input := archive{runFile(p, s.limits.Timeout, s.files.Wanted()), s.files}
	size := input.size()
	ctx, cancel := context.WithTimeout(ctx, transferTime(size))
	defer cancel()
	defer context.AfterFunc(ctx, s.HangUp)()
	if err := input.send(s.stdin, size); err != nil {
		return fmt.Errorf("sending the program: %w", err)
	}
	_, err := s.Expect("started")
	return err
}
