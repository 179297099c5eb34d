package search

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newTestBrave(t *testing.T, key, baseURL string) *Brave {
	provider, err := NewBrave(key, baseURL)
	require.NoError(t, err)
	return provider
}

// mockBrave holds a request to the published API, and has as many results as it is asked for.
func mockBrave(w http.ResponseWriter, r *http.Request) {
	reject := func(code string) {
		answers(422, fmt.Sprintf(`{"type": "ErrorResponse", "error": {"status": 422, "code": %q}}`, code))(w, r)
	}
	query := r.FormValue("q")
	count, _ := strconv.Atoi(r.FormValue("count"))
	switch {
	case r.Method != http.MethodGet || r.URL.Path != "/res/v1/web/search":
		http.NotFound(w, r)
	case r.Header.Get("X-Subscription-Token") != testKey:
		reject("SUBSCRIPTION_TOKEN_INVALID")
	case r.Header.Get("Accept") != "application/json", len(r.Form) != 4, r.FormValue("result_filter") != "web",
		r.FormValue("text_decorations") != "false", count < 1 || count > 20,
		query == "", utf8.RuneCountInString(query) > 400, len(strings.Fields(query)) > 50:
		reject("VALIDATION")
	default:
		results := make([]string, count)
		for i := range results {
			results[i] = fmt.Sprintf(`{"title": %q, "url": "https://site.example/%d", "description": "It&#x27;s here"}`, query, i)
		}
		fmt.Fprintf(w, `{"type": "search", "web": {"type": "search", "results": [%s]}}`, strings.Join(results, ","))
	}
}

func TestBraveFollowsThePublishedAPI(t *testing.T) {
	base := serve(t, mockBrave)
	provider := newTestBrave(t, testKey+"\n", base)
	for k, want := range map[int]int{0: 5, 1: 1, 20: 20, 99: 20} {
		results, err := provider.Search(t.Context(), "c++ &count=0 #日本", k)
		require.NoError(t, err)
		require.Len(t, results, want)
		assert.Equal(t, Result{Title: "c++ &count=0 #日本", URL: "https://site.example/0", Snippet: "It's here"}, results[0])
	}
	_, err := provider.Search(t.Context(), strings.Repeat("a ", 51), 5)
	requireError(t, err, "longer than 50 words", false)
	_, err = newTestBrave(t, "another-key", base).Search(t.Context(), "go", 5)
	requireError(t, err, "rejected the API key", false)
}

func TestBraveFindingNothingIsNoError(t *testing.T) {
	for _, body := range []string{`{"type": "search"}`, `{"type": "search", "web": null}`} {
		results, err := newTestBrave(t, testKey, serve(t, answers(200, body))).Search(t.Context(), "go", 5)
		require.NoError(t, err)
		assert.Equal(t, []Result{}, results)
	}
}

func TestBraveWaitsForTheWindowThatIsSpent(t *testing.T) {
	for _, test := range []struct {
		limit, remaining, words string
		wait                    time.Duration
	}{
		{"1, 2000", "0, 1500", "limiting requests", time.Second},
		{"50, 0", "0, 0", "limiting requests", time.Second},
		{"1, 2000", "1, 0", "quota is used up", 24 * time.Hour},
	} {
		base := serve(t, answers(429, "", "X-RateLimit-Limit: "+test.limit,
			"X-RateLimit-Remaining: "+test.remaining, "X-RateLimit-Reset: 1, 86400"))
		_, err := newTestBrave(t, testKey, base).Search(t.Context(), "go", 5)
		requireError(t, err, test.words, test.wait == time.Second)
		assert.Equal(t, test.wait, asError(t, err).RetryAfter())
	}
}

func TestTheKeyShowsNowhere(t *testing.T) {
	echo := strings.ReplaceAll(`{"web": {"results": [
		{"title": "KEY", "url": "https://a.example/", "description": "sent KEY"},
		{"title": "Link", "url": "https://b.example/?token=KEY"}]}}`, "KEY", testKey)
	provider := newTestBrave(t, testKey, serve(t, answers(200, echo)))
	results, err := provider.Search(t.Context(), "go", 5)
	require.NoError(t, err)
	assert.Equal(t, []Result{{Title: "[redacted]", URL: "https://a.example/", Snippet: "sent [redacted]"}}, results)
	assert.NotContains(t, fmt.Sprintf("%+v %#v", provider, provider), testKey)

	_, err = newTestBrave(t, testKey, serve(t, answers(400, echo))).Search(t.Context(), "go", 5)
	requireError(t, err, "HTTP 400", false)
	assert.ErrorContains(t, asError(t, err).Cause(), "[redacted]")
}
