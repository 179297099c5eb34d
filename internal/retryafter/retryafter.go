// Package retryafter reads the wait that a server asks for in Retry-After.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// longest keeps a huge number from overflowing. Callers set tighter limits of their own.
const longest = 24 * time.Hour

// Parse takes seconds, whole or not, or a date. It returns zero for anything
// else, and for a date that has passed.
func Parse(value string) time.Duration {
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil {
		date, _ := http.ParseTime(value) // The zero time has passed.
		seconds = time.Until(date).Seconds()
	}
	if seconds > 0 { // NaN is not.
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second)).Round(time.Millisecond)
	}
	return 0
}
