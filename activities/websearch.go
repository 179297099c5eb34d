package activities

import (
	"context"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/search"
	"github.com/toolloop/toolloop/tool"
)

type searchArguments struct {
	Query string `json:"query"`
	K     int    `json:"k,omitempty" jsonschema:"how many results: 5 by default, 20 at most"`
}

type searchResult struct {
	Results []search.Result `json:"results"`
}

// WebSearch returns a tool, usually named web_search, that asks a provider. A
// call is safe to repeat.
func WebSearch(name, description string, provider search.Provider, policy tool.Policy) *tool.Tool {
	policy.Repeatable = true
	const own = "Search the web. Each result has a title, a URL and a snippet."
	return tool.New(name, describe(own, description), func(ctx context.Context, a searchArguments) (searchResult, error) {
		found, err := provider.Search(ctx, a.Query, a.K)
		if err != nil {
			return searchResult{}, asProblem(err)
		}
		return fitting(ctx, func(maxBytes int) (searchResult, error) {
			best := append([]search.Result{}, found...)
			for len(best) > 1 && wire.Size(best) > maxBytes {
				best = best[:len(best)-1]
			}
			return searchResult{best}, nil
		})
	}, policy)
}
