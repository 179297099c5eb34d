package search

import "strings"

// shortestKey keeps a placeholder key such as "x" from blanking ordinary words.
const shortestKey = 8

// secret holds a key inside a function, where neither fmt nor a logger's
// reflection can print it. It is nil for a service that has no key.
type secret func() string

// redact covers the key in text from a service that echoes its request.
func (s secret) redact(text string) string {
	if s == nil || len(s()) < shortestKey {
		return text
	}
	return strings.ReplaceAll(text, s(), "[redacted]")
}
