// Package builtin holds the tools that come with Toolloop. They are written with
// the same API, package tool, as a team's own.
package builtin

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/toolloop/toolloop/tool"
)

// describe adds the operator's words to a built-in tool's own.
func describe(own, operators string) string { return strings.TrimSpace(own + " " + operators) }

// jsonSize is the room that a part of a result takes.
func jsonSize[T any](part T) int {
	encoded, _ := json.Marshal(part) // Our results hold nothing that fails to encode.
	return len(encoded)
}

// asFault passes on the errors of ssrf, search and sandbox, whose text is safe to show a model.
func asFault(err error) error {
	var safe interface {
		error
		Cause() error
		Temporary() bool
	}
	if !errors.As(err, &safe) {
		return err
	}
	fault := &tool.Fault{Message: safe.Error(), Cause: safe.Cause(), Permanent: !safe.Temporary()}
	if throttled, ok := safe.(interface{ RetryAfter() time.Duration }); ok {
		fault.RetryAfter = throttled.RetryAfter()
	}
	return fault
}
