package display

import (
	"fmt"
	"math"
	"strconv"

	"github.com/toolloop/toolloop/llm"
)

// Dollars writes an amount in cents or, below a dollar, to three digits, so that a cheap run does not read as free.
func Dollars(amount float64) string {
	decimals := 2
	if amount > 0 && amount < 1 {
		decimals -= int(math.Floor(math.Log10(amount)))
	}
	return "$" + strconv.FormatFloat(amount, 'f', decimals, 64)
}

// Tokens writes a run's token counts.
func Tokens(u llm.Usage) string {
	cached := ""
	if u.CachedTokens > 0 {
		cached = fmt.Sprintf(" (%d cached)", u.CachedTokens)
	}
	return fmt.Sprintf("%d tokens in%s, %d out", u.InputTokens, cached, u.OutputTokens)
}
