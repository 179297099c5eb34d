package config

import (
	"fmt"
	"maps"
	"slices"
)

// ModelEntry is a model, and where in the file it is.
type ModelEntry struct {
	Model
	// Path is "model", or "models." and its key.
	Path string
	Line int
}

// Chain returns the main model and then its fallbacks, in the order in which they are tried.
func (c *Config) Chain() ([]ModelEntry, error) {
	if !c.Model.On {
		return nil, ErrNoModel
	}
	return c.chainFrom(ModelEntry{c.Model.Value.Model, "model", c.Model.Line})
}

func (c *Config) namedModel(key string) ModelEntry {
	return ModelEntry{c.Models[key].Value, "models." + key, c.Models[key].Line}
}

func (c *Config) chainFrom(m ModelEntry) ([]ModelEntry, error) {
	chain := []ModelEntry{m}
	for m.Fallback != "" {
		if _, ok := c.Models[m.Fallback]; !ok {
			return nil, lineError(m.Line, m.Path, fmt.Errorf("fallback is %.60q, which is no key under models", m.Fallback))
		}
		next := c.namedModel(m.Fallback)
		if slices.ContainsFunc(chain, func(earlier ModelEntry) bool { return earlier.Path == next.Path }) {
			return nil, lineError(m.Line, m.Path, fmt.Errorf("fallback is %.60q, which closes a cycle; the last model must have none", m.Fallback))
		}
		if len(chain) > maxFallbacks {
			return nil, lineError(m.Line, m.Path, fmt.Errorf("a model may have at most %d fallbacks in a row", maxFallbacks))
		}
		m, chain = next, append(chain, next)
	}
	return chain, nil
}

const maxFallbacks = 16

// checkFallbacks covers the models that nothing uses yet, too.
func (c *Config) checkFallbacks() error {
	for _, key := range slices.Sorted(maps.Keys(c.Models)) {
		if _, err := c.chainFrom(c.namedModel(key)); err != nil {
			return err
		}
	}
	if !c.Model.On {
		return nil
	}
	_, err := c.Chain()
	return err
}
