package config

import (
	"errors"
	"math"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/llm"
)

// Price is in dollars for a million tokens.
type Price struct {
	Input      *float64 `yaml:"input"`
	Cached     *float64 `yaml:"cached"`
	CacheWrite *float64 `yaml:"cache_write"`
	Output     *float64 `yaml:"output"`
}

// PriceExample is for an error that asks for a price.
const PriceExample = "price: {input: 3, output: 15}, in dollars for a million tokens"

// Validate implements [setting.Validator].
func (p *Price) Validate() error {
	if p.Input == nil || p.Output == nil {
		return errors.New("it needs both input and output, as in " + PriceExample)
	}
	keys := []string{"input", "cached", "cache_write", "output"}
	for i, dollars := range []*float64{p.Input, p.Cached, p.CacheWrite, p.Output} {
		if dollars != nil && !isAmount(*dollars) {
			return setting.Errorf(keys[i], "must be a number of dollars, zero or more")
		}
	}
	return nil
}

// Pricing returns nil for a model that has no price.
func (m Model) Pricing() *llm.Price {
	if !m.Price.On {
		return nil
	}
	p := m.Price.Value
	return &llm.Price{Input: *p.Input, Output: *p.Output, Cached: cachePrice(p.Cached), CacheWrite: cachePrice(p.CacheWrite)}
}

// cachePrice keeps a written 0 free of charge. In [llm.Price], zero means the price of input.
func cachePrice(written *float64) float64 {
	if written == nil {
		return 0
	}
	return max(*written, math.SmallestNonzeroFloat64)
}

// checkMaxCost refuses 0, which would be read as no limit.
func checkMaxCost(dollars *float64) error {
	if dollars != nil && (*dollars == 0 || !isAmount(*dollars)) {
		return setting.Errorf("max_cost", "must be a number of dollars above zero; for no limit, remove the key")
	}
	return nil
}

// isAmount is false for YAML's .nan and .inf too.
func isAmount(dollars float64) bool { return dollars >= 0 && !math.IsInf(dollars, 1) }
