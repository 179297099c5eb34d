package llm

import (
	"cmp"
	"fmt"
)

// maxPrice is a dollar a token. It keeps every cost finite.
const maxPrice = 1_000_000

// Price is what a model costs, in dollars for a million tokens. The zero Price is a free model.
type Price struct {
	Input, Output float64
	// Cached and CacheWrite are for input that is read from a prompt cache, and
	// written to one. Zero means the same as Input.
	Cached, CacheWrite float64
}

// Validate reports a rate that is negative, too large or not a number.
func (p Price) Validate() error {
	for _, rate := range []float64{p.Input, p.Output, p.Cached, p.CacheWrite} {
		if valid := rate >= 0 && rate <= maxPrice; !valid { // NaN fails both comparisons.
			return fmt.Errorf("a price is from 0 to %d dollars for a million tokens, not %v", maxPrice, rate)
		}
	}
	return nil
}

// Cost returns what the tokens cost, in dollars. It is never negative.
func (p Price) Cost(usage Usage) float64 {
	u := usage.Clamp()
	uncached := u.InputTokens - u.CachedTokens - u.CacheWriteTokens
	return (float64(uncached)*p.Input +
		float64(u.CachedTokens)*cmp.Or(p.Cached, p.Input) +
		float64(u.CacheWriteTokens)*cmp.Or(p.CacheWrite, p.Input) +
		float64(u.OutputTokens)*p.Output) / 1e6
}
