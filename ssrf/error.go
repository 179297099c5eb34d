package ssrf

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
)

// Error is a refusal or a failure, with two readers: its text is for whoever
// wrote the URL, and its cause is for the operator. It has no Unwrap method, so
// that code which records error chains does not record the cause.
type Error struct {
	message   string
	cause     error
	temporary bool
}

// Error returns fixed words that show no address and no resolver's answer.
func (e *Error) Error() string { return e.message }

// Cause returns the details, which may name inside addresses. It is never nil.
func (e *Error) Cause() error {
	if e.cause == nil {
		return errors.New(e.message)
	}
	return e.cause
}

// Temporary reports a network fault that is worth retrying. It is false for
// refusals, unknown hosts and bad certificates.
func (e *Error) Temporary() bool { return e.temporary }

func permanent(message string, cause error) *Error {
	return &Error{message: message, cause: cause}
}

func temporary(message string, cause error) *Error {
	return &Error{message: message, cause: cause, temporary: true}
}

// describe puts any failure of a request into safe words.
func describe(err error) *Error {
	var (
		described   *Error
		certificate *tls.CertificateVerificationError
		network     net.Error
	)
	switch {
	case errors.As(err, &described):
		return described
	case errors.As(err, &certificate):
		return permanent("the server's TLS certificate is not valid for this host, or not trusted", err)
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		return temporary("the request timed out", err)
	// The standard library has no types for the rest.
	case strings.Contains(err.Error(), "tls: "):
		return permanent("the TLS handshake failed", err)
	case strings.Contains(err.Error(), "response headers exceeded"), strings.Contains(err.Error(), "header list larger"):
		return permanent("the response headers are too large", err)
	case strings.Contains(err.Error(), "malformed"):
		return permanent("the server's reply is not valid HTTP", err)
	default:
		return temporary("the connection failed before the response was complete", err)
	}
}
