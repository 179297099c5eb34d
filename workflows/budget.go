package workflows

import (
	"cmp"
	"math"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/protocol"
)

// spend adds to the run's totals. Cost is kept to a billionth of a dollar, so that
// sums neither show binary fractions nor stop just short of a budget.
func (r *run) spend(usage llm.Usage, cost float64) {
	r.Usage, r.Cost = r.Usage.Add(usage), math.Round((r.Cost+cost)*1e9)/1e9
}

func (r *run) spentBudget() protocol.Stop {
	switch {
	case r.Steps >= r.MaxSteps:
		return protocol.StopMaxSteps
	case r.Input.MaxTokens > 0 && r.Usage.Total() >= r.Input.MaxTokens:
		return protocol.StopMaxTokens
	case r.Input.MaxCost > 0 && r.Cost >= r.Input.MaxCost:
		return protocol.StopMaxCost
	}
	return ""
}

// tighter picks the lower of two limits, of which zero is none.
func tighter[T int | float64 | protocol.Duration](a, b T) T {
	return min(cmp.Or(a, b), cmp.Or(b, a))
}
