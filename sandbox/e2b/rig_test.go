package e2b_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/e2btest"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/e2b"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

type object = map[string]any

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// rig is a test server, and options that can reach nothing else.
type rig struct {
	*e2btest.Server
	t       *testing.T
	options e2b.Options
	log     bytes.Buffer
}

func newRig(t *testing.T) *rig {
	r := &rig{Server: e2btest.New(t), t: t}
	r.options = e2b.Options{
		APIKey: e2btest.Key, APIURL: r.APIURL, SandboxURL: r.SandboxURL,
		Limits: sandbox.Limits{Timeout: contract.Patient}, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			if to := (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host}).String(); to != r.APIURL && to != r.SandboxURL {
				t.Errorf("a request for %s", to)
				return nil, fmt.Errorf("%s is not the test server", to)
			}
			return http.DefaultTransport.RoundTrip(request)
		}),
	}
	t.Cleanup(func() {
		assert.Zero(t, r.left(), "machines are left")
		assert.NotContains(t, r.log.String(), e2btest.Key)
	})
	return r
}

func (r *rig) open() *e2b.Sandbox {
	r.t.Helper()
	box, err := e2b.New(r.t.Context(), r.options)
	require.NoError(r.t, err)
	return box
}

func (r *rig) left() int {
	_, left := r.Count()
	return left
}

// failure runs a program for which the sandbox must fail, without giving its key away.
func (r *rig) failure(box sandbox.Sandbox, p sandbox.Program) *sandbox.Error {
	r.t.Helper()
	_, err := box.Run(r.t.Context(), p)
	var failure *sandbox.Error
	require.ErrorAs(r.t, err, &failure)
	assert.NotContains(r.t, fmt.Sprint(err, failure.Cause()), e2btest.Key[:12])
	assert.NotContains(r.t, err.Error(), "127.0.0.1")
	return failure
}

// edit changes the server's true answer on a route.
func (r *rig) edit(route string, change func(object)) {
	r.Intercept(route, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		recorded := httptest.NewRecorder()
		next.ServeHTTP(recorded, request)
		var answer object
		assert.NoError(r.t, json.Unmarshal(recorded.Body.Bytes(), &answer))
		change(answer)
		w.WriteHeader(recorded.Code)
		assert.NoError(r.t, json.NewEncoder(w).Encode(answer))
	})
}

func answer(with func(http.ResponseWriter)) e2btest.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { with(w) }
}

// refuse echoes the key, as a careless server might.
func refuse(status int) e2btest.Interceptor {
	return answer(func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "7")
		e2btest.Fail(w, status, "no luck for "+e2btest.Key)
	})
}

func dropConnection(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// refusal returns why the sandbox cannot be opened.
func (r *rig) refusal() string {
	r.t.Helper()
	_, err := e2b.New(r.t.Context(), r.options)
	require.Error(r.t, err)
	assert.NotContains(r.t, err.Error(), e2btest.Key)
	return err.Error()
}
