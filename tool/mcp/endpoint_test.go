package mcp

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHeadersAndURLAreSentButNotQuoted(t *testing.T) {
	r := newRig(t)
	handler := handlerFor(newFixture(r.ledger, nil))
	r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		assert.Equal(t, "/path-secret/mcp?key=query-secret", request.RequestURI)
		if request.Header.Get("X-Api-Key") != "header-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	r.server.URL += "/path-secret/mcp?key=query-secret"
	_, err := Connect(t.Context(), r.server)
	require.ErrorContains(t, err, "Unauthorized")

	r.server.Headers = http.Header{"x-api-key": {"header-secret"}}
	c := r.connect()
	mustRun(t, c, "s_say_back", `{}`)
	r.web.Close()
	_, err = run(t.Context(), c, "s_say_back", `{}`)
	require.Error(t, err)
	assert.Contains(t, r.logged(), r.web.URL)
	assert.NotContains(t, r.logged()+err.Error(), "secret")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var leaked atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-Api-Key") != "" {
			leaked.Add(1)
		}
	}))
	defer other.Close()
	for _, status := range []int{301, 302, 303, 307, 308} {
		leaked.Store(0)
		r := newRig(t)
		r.serve(http.RedirectHandler(other.URL, status))
		r.server.Headers = http.Header{"X-Api-Key": {"secret"}}
		_, err := Connect(t.Context(), r.server)
		require.ErrorContains(t, err, "redirects to "+other.Listener.Addr().String())
		assert.Zero(t, leaked.Load())

		request, err := http.NewRequest(http.MethodPost, r.server.URL, nil)
		require.NoError(t, err)
		request.Header = r.server.Headers
		response, err := r.web.Client().Do(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.EqualValues(t, 1, leaked.Load(), "an ordinary client passes the key on")
	}

	r := newRig(t)
	r.serve(http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	r.server.URL += "/mcp"
	_, err := Connect(t.Context(), r.server)
	assert.ErrorContains(t, err, "with a / at its end")
}

func TestUntrustedCertificateIsRefused(t *testing.T) {
	web := httptest.NewTLSServer(handlerFor(newServer(0)))
	defer web.Close()
	_, err := Connect(t.Context(), Server{Name: "s", URL: web.URL})
	assert.ErrorContains(t, err, "certificate")
}

func TestUnavailableServer(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		r := httpRig(t, sdk.StreamableHTTPOptions{Stateless: stateless})
		r.web.Config.SetKeepAlivesEnabled(false)
		once := r.connect()
		r.server.Policy.Repeatable = true
		retried := r.connect()
		r.web.Close()
		_, err := run(t.Context(), once, "s_say_back", `{}`)
		requireTold(t, err, "the MCP server s is unavailable, so the call did not run")
		_, err = run(t.Context(), retried, "s_say_back", `{}`)
		requireFault(t, err)
	}
}

// Servers built on other SDKs report a lost session in ways that are not ErrSessionMissing.
func TestForgottenSessionIsRenewedAndListedAgain(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
		r := newRig(t)
		server := newFixture(r.ledger, nil)
		handler := handlerFor(server)
		var forgotten atomic.Value
		r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Header.Get("Mcp-Session-Id") == forgotten.Load() {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32000,"message":"No valid session"}}`)
				return
			}
			handler.ServeHTTP(w, request)
		}))
		c := r.connect()
		before := namesOf(c)
		server.RemoveTools("dir")
		forgotten.Store(c.session.client.ID())

		mustRun(t, c, "s_say_back", `{}`)
		_, err := run(t.Context(), c, "s_dir", `{}`)
		requireTold(t, err, "no longer has this tool")
		assert.Equal(t, before, namesOf(c))
	}
}
