package pdf

import (
	"errors"
	"fmt"

	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
)

func (e *Engine) explain(err error) error {
	message := fmt.Sprintf("the file is a PDF that is damaged or needs more than %d MiB to read: save a new copy, or split it", e.opts.MemoryBytes>>20)
	switch {
	case errors.As(err, new(failure)):
		return err
	case errors.Is(err, pdfiumerrors.ErrPassword):
		message = "the file is a PDF protected by a password: save a copy without the password"
	case errors.Is(err, pdfiumerrors.ErrSecurity):
		message = "the file is a PDF protected by a certificate or by rights management: save a copy without the protection"
	case errors.Is(err, pdfiumerrors.ErrFormat):
		message = "the file is a PDF that is damaged or cut short: get a complete copy"
	}
	return failure{message: message, cause: err}
}

// A failure has words for the model, and keeps its cause for the operator.
type failure struct {
	message   string
	cause     error
	temporary bool
}

var errStart = failure{message: "the PDF engine could not start on this worker", temporary: true}

func (f failure) because(cause error) failure {
	f.cause = cause
	return f
}

func (f failure) Error() string   { return f.message }
func (f failure) Unwrap() error   { return f.cause }
func (f failure) Temporary() bool { return f.temporary }
