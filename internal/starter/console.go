package starter

import (
	"bufio"
	"os"

	"golang.org/x/term"
)

// console is the person at the keyboard, if there is one.
type console struct {
	// interactive means that a question can be both seen and answered.
	interactive bool
	// chat means that lines are messages, unless they answer a question.
	chat bool
	// lines is nil if nothing is read, and closed at the end of input.
	lines <-chan string
}

func newConsole(chat bool) console {
	c := console{interactive: isTerminal(os.Stdin) && isTerminal(os.Stderr), chat: chat}
	if !c.interactive && !chat {
		return c
	}
	lines := make(chan string)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(os.Stdin); ; {
			line, err := readLine(reader)
			if err != nil {
				return
			}
			lines <- line
		}
	}()
	c.lines = lines
	return c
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
		if !more {
			return string(line), err
		}
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
