package search

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testKey = "key-for-the-tests"

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// answers replies with a status, a body, and headers given as "Name: value".
func answers(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			w.Header().Set(name, value)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func bothProviders(t *testing.T, baseURL string) []Provider {
	searx, err := NewSearXNG(baseURL)
	require.NoError(t, err)
	return []Provider{searx, newTestBrave(t, testKey, baseURL)}
}

func requireError(t *testing.T, err error, words string, isTemporary bool) {
	t.Helper()
	failure := asError(t, err)
	assert.ErrorContains(t, err, words)
	assert.Equal(t, isTemporary, failure.Temporary())
	assert.NoError(t, errors.Unwrap(err))
	assert.NotContains(t, err.Error(), "127.0.0.1")
	assert.NotContains(t, err.Error()+failure.Cause().Error(), testKey)
}

func asError(t *testing.T, err error) *Error {
	t.Helper()
	var failure *Error
	require.ErrorAs(t, err, &failure)
	return failure
}

func TestFailuresOfTheService(t *testing.T) {
	for name, test := range map[string]struct {
		handler   http.HandlerFunc
		words     string
		temporary bool
		wait      time.Duration
	}{
		"429":          {answers(429, "", "Retry-After: 7"), "limiting requests", true, 7 * time.Second},
		"429, no wait": {answers(429, "", "Retry-After: -1"), "limiting requests", true, 0},
		"429, a day":   {answers(429, "", "Retry-After: 86400"), "quota is used up", false, 24 * time.Hour},
		"503":          {answers(503, "at 127.0.0.1", "Retry-After: 2"), "failed with HTTP 503", true, 2 * time.Second},
		"404":          {answers(404, ""), "refused the request with HTTP 404", false, 0},
		"HTML":         {answers(200, "<html>"), "not the expected JSON", false, 0},
		"other JSON":   {answers(200, `{"type": "ErrorResponse"}`), "not the expected JSON", false, 0},
		"huge":         {answers(200, strings.Repeat(" ", maxReplyBytes+1)), "larger than 4 MiB", false, 0},
		"cut off":      {answers(200, "{", "Content-Length: 99"), "did not answer", true, 0},
		"hang-up":      {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "did not answer", true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for _, provider := range bothProviders(t, serve(t, test.handler)) {
				_, err := provider.Search(t.Context(), "go", 5)
				requireError(t, err, test.words, test.temporary)
				assert.Equal(t, test.wait, asError(t, err).RetryAfter())
			}
		})
	}
}

func TestRetryAfterAsADate(t *testing.T) {
	date := time.Now().Add(2 * time.Minute).UTC().Format(http.TimeFormat)
	for _, provider := range bothProviders(t, serve(t, answers(429, "", "Retry-After: "+date))) {
		_, err := provider.Search(t.Context(), "go", 5)
		requireError(t, err, "limiting", true)
		assert.InDelta(t, 120, asError(t, err).RetryAfter().Seconds(), 30)
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	for _, provider := range bothProviders(t, serve(t, answers(302, "", "Location: "+elsewhere))) {
		_, err := provider.Search(t.Context(), "go", 5)
		requireError(t, err, "redirect", false)
	}
}

func TestAnUntrustedCertificateIsNotRetried(t *testing.T) {
	server := httptest.NewUnstartedServer(answers(200, "{}"))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	for _, provider := range bothProviders(t, server.URL) {
		_, err := provider.Search(t.Context(), "go", 5)
		requireError(t, err, "certificate", false)
	}
}

func TestBadRequestsAreNotSent(t *testing.T) {
	base := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") })
	for _, provider := range bothProviders(t, base) {
		_, err := provider.Search(t.Context(), " \n\x00", 5)
		requireError(t, err, "the query is empty", false)
		_, err = provider.Search(t.Context(), strings.Repeat("é", 401), 5)
		requireError(t, err, "longer than 400 characters", false)
		_, err = provider.Search(t.Context(), "go", -1)
		requireError(t, err, "cannot be negative", false)
	}
}

func TestCancellingReturnsTheContextsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	base := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	for _, provider := range bothProviders(t, base) {
		_, err := provider.Search(ctx, "go", 5)
		assert.Equal(t, context.Canceled, err)
	}
}

func TestBadSettingsAreErrorsAtStart(t *testing.T) {
	for _, base := range []string{"", "localhost:8888", "ftp://me:s3cret@host", "http://", "http://me:s3cret@[host"} {
		_, err := NewSearXNG(base)
		require.ErrorContains(t, err, "must start with http://")
		assert.NotContains(t, err.Error(), "s3cret")
	}
	for _, key := range []string{"", " \n", "s3cret\nX-Added: 1"} {
		_, err := NewBrave(key, "")
		require.ErrorContains(t, err, "Brave Search key")
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
