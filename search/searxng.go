package search

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// SearXNG is a [Provider] that asks a SearXNG or searx instance.
type SearXNG struct {
	endpoint endpoint
}

// NewSearXNG returns a provider for the instance at baseURL, which must have
// json among its search.formats. Credentials in baseURL are sent as basic
// authentication, and parameters such as ?language=de go with every search.
func NewSearXNG(baseURL string) (*SearXNG, error) {
	e, err := newEndpoint(baseURL, "/search", nil)
	if err != nil {
		return nil, err
	}
	return &SearXNG{endpoint: e}, nil
}

type searxReply struct {
	Results []struct {
		Title   string `json:"title"`
		URL     string `json:"url"`
		Content string `json:"content"`
	} `json:"results"`
	Unresponsive []json.RawMessage `json:"unresponsive_engines"`
}

// Search takes a query of up to 400 characters. A k of 0 means 5, and more than
// 20 means 20. The error is ctx.Err() if ctx ended, and otherwise an [*Error].
func (s *SearXNG) Search(ctx context.Context, query string, k int) ([]Result, error) {
	query, k, err := checkRequest(query, k)
	if err != nil {
		return nil, err
	}
	// The instance's limiter answers 429 unless a request accepts HTML and a language.
	// The format parameter still decides what comes back.
	answer, err := s.endpoint.get(ctx, url.Values{"q": {quoteCommands(query)}, "format": {"json"}},
		http.Header{"Accept": {"application/json, text/html;q=0.9"}, "Accept-Language": {"*"}})
	if err != nil {
		return nil, err
	}
	if answer.status == http.StatusForbidden {
		return nil, permanent("SearXNG refused the request: enable json in search.formats in its settings.yml", answer.cause())
	}
	var found searxReply
	if err := answer.decode(&found); err != nil {
		return nil, err
	}
	if found.Results == nil {
		return nil, answer.unexpected()
	}
	if len(found.Results) == 0 && len(found.Unresponsive) > 0 {
		return nil, temporary("the search engines failed, so it is not known whether anything matches",
			fmt.Errorf("unresponsive engines: %s", shorten(oneLine(fmt.Sprintf("%s", found.Unresponsive)), maxSnippetLength)))
	}
	raw := make([]Result, len(found.Results))
	for i, r := range found.Results {
		raw[i] = Result{Title: r.Title, URL: r.URL, Snippet: r.Content}
	}
	return cleanResults(raw, k, nil), nil
}

// quoteCommands puts quotes around the words that the instance would obey rather
// than search for: !engine and ?engine reach engines that the operator switched
// off, !!bang leaves the site, :fr sets the language and <3 the timeout.
func quoteCommands(query string) string {
	words := strings.Split(query, " ")
	for i, word := range words {
		if strings.IndexAny(word, "!?:<") == 0 {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}
