package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// askYesOrNo is for a command that has read nothing from the terminal so far.
func askYesOrNo(ctx context.Context, question string) (bool, error) {
	console{}.beginQuestion()
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	select {
	case line := <-newConsole().lines:
		answer := strings.ToLower(strings.TrimSpace(line.Text))
		return answer == "y" || answer == "yes", nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// askSecret reads a line without showing it. An interrupt turns the echo on again.
func askSecret(ctx context.Context, prompt string) ([]byte, error) {
	terminal := int(os.Stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	var secret []byte
	done := make(chan error, 1)
	go func() {
		var err error
		secret, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return secret, err
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), term.Restore(terminal, before))
	}
}
