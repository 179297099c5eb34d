package e2b

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/toolloop/toolloop/sandbox"
)

// statusError is a response other than a success.
type statusError struct {
	code       int
	message    string
	retryAfter time.Duration
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d, saying %.300q", e.code, e.message) }

// status returns the HTTP status behind err, or 0 if no response came.
func status(err error) int {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.code
	}
	return 0
}

// apiError is a failure of the control plane, which unlike a machine is believed.
type apiError struct{ error }

func (e *apiError) Unwrap() error { return e.error }

// errUnfit marks a machine that is not as it was ordered.
var errUnfit = errors.New("E2B made a machine that is not safe to use")

// throttled is an outage that says how long to wait.
type throttled struct {
	outage
	wait time.Duration
}

// outage lets [throttled] embed the type without a field that hides its Error method.
type outage = *sandbox.Error

func (t throttled) Unwrap() error             { return t.outage }
func (t throttled) RetryAfter() time.Duration { return t.wait }

// explain turns the failure of a run into words that are fit for a model.
func (c *client) explain(err error) error {
	if errors.Is(err, errUnfit) {
		return c.permanent("E2B made a machine that is not safe to use", err)
	}
	if _, ok := errors.AsType[*apiError](err); !ok {
		return sandbox.Outage("the sandbox lost its machine", err)
	}
	refused, ok := errors.AsType[*statusError](err)
	switch {
	case !ok:
		return sandbox.Outage("the sandbox got no answer from E2B", err)
	case refused.code == http.StatusTooManyRequests:
		return throttled{sandbox.Outage("the sandbox has reached a limit of its E2B account", err), refused.retryAfter}
	case refused.code >= 500 || refused.code == http.StatusRequestTimeout:
		return throttled{sandbox.Outage("E2B could not provide a machine", err), refused.retryAfter}
	case refused.code == http.StatusUnauthorized || refused.code == http.StatusForbidden:
		return c.permanent("E2B refused its API key", err)
	}
	return c.permanent(fmt.Sprintf("E2B refused to make a machine, with HTTP %d", refused.code), err)
}

// permanent logs the cause, since a refusal carries none beyond its text.
func (c *client) permanent(why string, cause error) error {
	c.Log.Error("the E2B sandbox cannot run programs", "error", cause)
	return sandbox.Refusal("the sandbox cannot run programs: %s; the operator's log has the cause", why)
}
