// Package search asks a web search service, SearXNG or Brave, on behalf of
// someone who is not trusted.
//
// Both providers promise:
//
//   - The query is sent as text. It cannot add a parameter or pick an engine.
//   - Titles and snippets are one line of bounded plain text, and every URL is
//     http or https.
//   - No redirect is followed, and the time and the size of a reply are bounded.
//   - The text of an [Error] shows no address and nothing that the service wrote.
//     The key shows in no result, error or cause.
//
// The protection ends there. The service sees the query, results say whatever
// their pages' authors want, and a result's URL may lead anywhere: fetch it with
// package ssrf. The service's own URL is trusted, and is reached through
// [net/http.DefaultTransport], so proxy variables apply.
package search

import (
	"context"
	"fmt"
	"unicode/utf8"
)

const (
	defaultResults = 5
	maxResults     = 20
	maxQueryLength = 400
)

// Provider is a search service.
//
// Search returns at most k results, best first. Finding nothing is not an error.
// An implementation must be safe for concurrent use, stop when ctx ends, and keep
// its key out of results and errors.
type Provider interface {
	Search(ctx context.Context, query string, k int) ([]Result, error)
}

// Result is one page that a search found.
type Result struct {
	// Title is plain text of at most 200 characters.
	Title string `json:"title"`
	// URL is http or https.
	URL string `json:"url"`
	// Snippet is plain text of at most 500 characters.
	Snippet string `json:"snippet"`
}

// checkRequest returns the query on one line, and the number of results to give.
func checkRequest(query string, k int) (string, int, error) {
	query = oneLine(query)
	switch {
	case query == "":
		return "", 0, permanent("the query is empty", nil)
	case utf8.RuneCountInString(query) > maxQueryLength:
		return "", 0, permanent(fmt.Sprintf("the query is longer than %d characters", maxQueryLength), nil)
	case k < 0:
		return "", 0, permanent("the number of results cannot be negative", nil)
	case k == 0:
		k = defaultResults
	}
	return query, min(k, maxResults), nil
}
