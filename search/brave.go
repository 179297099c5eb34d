package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolloop/toolloop/internal/retryafter"
)

const (
	braveURL      = "https://api.search.brave.com"
	braveMaxWords = 50
)

// Brave is a [Provider] that asks the Brave Search API.
type Brave struct {
	endpoint endpoint
}

// NewBrave returns a provider that uses the subscription key. An empty baseURL
// means https://api.search.brave.com.
func NewBrave(key, baseURL string) (*Brave, error) {
	key = strings.TrimSpace(key)
	if key == "" {
		return nil, errors.New("the Brave Search key is empty")
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the Brave Search key holds a space or a character that is not printable ASCII")
	}
	e, err := newEndpoint(cmp.Or(baseURL, braveURL), "/res/v1/web/search", func() string { return key })
	if err != nil {
		return nil, err
	}
	return &Brave{endpoint: e}, nil
}

type braveReply struct {
	Type string `json:"type"`
	// Web is absent or null when nothing was found.
	Web struct {
		Results []struct {
			Title       string `json:"title"`
			URL         string `json:"url"`
			Description string `json:"description"`
		} `json:"results"`
	} `json:"web"`
}

// Search takes a query of up to 400 characters and 50 words. A k of 0 means 5,
// and more than 20 means 20. The error is ctx.Err() if ctx ended, and otherwise
// an [*Error].
func (b *Brave) Search(ctx context.Context, query string, k int) ([]Result, error) {
	query, k, err := checkRequest(query, k)
	if err != nil {
		return nil, err
	}
	if len(strings.Fields(query)) > braveMaxWords {
		return nil, permanent(fmt.Sprintf("the query is longer than %d words", braveMaxWords), nil)
	}
	params := url.Values{"q": {query}, "count": {strconv.Itoa(k)}, "text_decorations": {"false"}, "result_filter": {"web"}}
	answer, err := b.endpoint.get(ctx, params, http.Header{"Accept": {"application/json"}, "X-Subscription-Token": {b.endpoint.key()}})
	if err != nil {
		return nil, err
	}
	switch {
	case answer.status == http.StatusTooManyRequests:
		return nil, answer.rateLimited(max(answer.retryAfter(), braveWait(answer.header)))
	case answer.status == http.StatusUnauthorized,
		answer.status == http.StatusUnprocessableEntity && bytes.Contains(answer.body, []byte("SUBSCRIPTION_TOKEN_INVALID")):
		return nil, permanent("Brave Search rejected the API key", answer.cause())
	}
	var found braveReply
	if err := answer.decode(&found); err != nil {
		return nil, err
	}
	if found.Type == "ErrorResponse" {
		return nil, answer.unexpected()
	}
	raw := make([]Result, len(found.Web.Results))
	for i, r := range found.Web.Results {
		raw[i] = Result{Title: r.Title, URL: r.URL, Snippet: r.Description}
	}
	return cleanResults(raw, k, b.endpoint.key), nil
}

// braveWait reads the rate limit headers, which list the second's window and then
// the month's. The month counts only if it has a limit and none of it remains.
func braveWait(header http.Header) time.Duration {
	perMonth := func(name string) string {
		_, value, _ := strings.Cut(header.Get(name), ",")
		return strings.TrimSpace(value)
	}
	second, month, _ := strings.Cut(header.Get("X-RateLimit-Reset"), ",")
	if perMonth("X-RateLimit-Remaining") == "0" && perMonth("X-RateLimit-Limit") != "0" {
		return retryafter.Parse(strings.TrimSpace(month))
	}
	return retryafter.Parse(strings.TrimSpace(second))
}
