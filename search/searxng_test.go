package search

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests mock what SearXNG does and its ancestor searx does not.

func searchSearXNG(t *testing.T, baseURL string) ([]Result, error) {
	provider, err := NewSearXNG(baseURL)
	require.NoError(t, err)
	return provider.Search(t.Context(), "go", 5)
}

func TestSearXNG403SaysToEnableJSON(t *testing.T) {
	_, err := searchSearXNG(t, serve(t, answers(403, "Forbidden")))
	requireError(t, err, "enable json in search.formats", false)
}

func TestSearXNGKeepsResultsWhenSomeEnginesFail(t *testing.T) {
	results, err := searchSearXNG(t, serve(t, answers(200, `{
		"results": [{"url": null, "title": "None"}, {"url": "https://go.example/", "title": "Go", "content": null}],
		"unresponsive_engines": [["one", "CAPTCHA"]]}`)))
	require.NoError(t, err)
	assert.Equal(t, []Result{{Title: "Go", URL: "https://go.example/"}}, results)
}

func TestSearXNGURLsAsOperatorsWriteThem(t *testing.T) {
	for suffix, want := range map[string]string{
		"":                    "/search?format=json&q=go",
		"/search/":            "/search?format=json&q=go",
		"/research":           "/research/search?format=json&q=go",
		"/searx/?language=de": "/searx/search?format=json&language=de&q=go",
	} {
		base := serve(t, func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			assert.Equal(t, "me:pw", user+":"+password)
			assert.Equal(t, want, r.RequestURI)
			assert.NotContains(t, r.UserAgent(), "Go-http-client")
			answers(200, `{"results": []}`)(w, r)
		})
		_, err := searchSearXNG(t, strings.Replace(base, "//", "//me:pw@", 1)+suffix)
		require.NoError(t, err)
	}
}

func TestSearXNGPassesTheLimiter(t *testing.T) {
	_, err := searchSearXNG(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.Header.Get("Accept"), "text/html")
		assert.Contains(t, r.Header.Get("Accept-Encoding"), "gzip")
		assert.NotEmpty(t, r.Header.Get("Accept-Language"))
		answers(200, `{"results": []}`)(w, r)
	}))
	require.NoError(t, err)
}
