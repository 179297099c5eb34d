package llm

// Price is what a model costs, in dollars for a million tokens.
type Price struct {
	Input, Output float64
	// Cached and CacheWrite are for input that is read from a prompt cache, and
	// written to one. Zero means the same as Input.
	Cached, CacheWrite float64
}
