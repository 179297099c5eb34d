package wire

import "github.com/toolloop/toolloop/internal/text"

// Clip returns a prefix of s that takes at most maxBytes in a payload, where
// one byte of text can take six.
func Clip(s string, maxBytes int) string {
	s = text.Clip(s, maxBytes)
	for size := Size(s); size > maxBytes && s != ""; size = Size(s) {
		s = text.Clip(s, len(s)*maxBytes/size)
	}
	return s
}
