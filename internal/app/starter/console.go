package starter

import (
	"bufio"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// console is the person at the keyboard, if there is one.
type console struct {
	// interactive means that a question can be both seen and answered.
	interactive bool
	// chat means that lines are messages, unless they answer a question.
	chat bool
	// lines is nil if nothing is read, and closed at the end of input.
	lines <-chan typed
	// lastSent is the person's latest message, until it has its answer.
	lastSent string
}

// typed is a line of input, and when it was read.
type typed struct {
	text string
	at   time.Time
}

func newConsole(chat bool) console {
	c := console{interactive: isTerminal(os.Stdin) && isTerminal(os.Stderr), chat: chat}
	if !c.interactive && !chat {
		return c
	}
	lines := make(chan typed)
	// A file may start with a byte order mark. Looking for one would hold back a short line at a terminal.
	decoder := transform.Transformer(transform.Nop)
	if !isTerminal(os.Stdin) {
		decoder = unicode.BOMOverride(transform.Nop)
	}
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(transform.NewReader(os.Stdin, decoder)); ; {
			line, err := readLine(reader)
			if err != nil {
				return
			}
			lines <- typed{line, time.Now()}
		}
	}()
	c.lines = lines
	return c
}

// hasUnreadLine does not wait for more input to come.
func (c console) hasUnreadLine() bool {
	for {
		select {
		case line, more := <-c.lines:
			if !more || strings.TrimSpace(line.text) != "" {
				return more
			}
		case <-time.After(50 * time.Millisecond):
			return false
		}
	}
}

// beginQuestion drops what has been typed and not yet read, half a line too.
// Only a line that is read after the time that it returns is an answer.
func beginQuestion() time.Time {
	_ = flushInput(os.Stdin) // Whole lines are still told apart by their time.
	return time.Now()
}

// readLine keeps enough of an overlong line for its refusal to name the limit.
func readLine(reader *bufio.Reader) (string, error) {
	const maxBytes = 1 << 20
	var line []byte
	for {
		part, more, err := reader.ReadLine()
		if len(line) < maxBytes {
			line = append(line, part...)
		}
		if err != nil && len(line) == 0 {
			return "", err
		}
		if !more {
			return string(line), nil
		}
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
