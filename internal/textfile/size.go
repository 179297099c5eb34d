package textfile

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// JSONSize is the room that v takes as JSON, without HTML escaping.
func JSONSize(v any) int {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings and numbers always encode
	return out.Len() - len("\n")
}

// fitting returns the length of the longest prefix of text that takes at most
// room bytes inside a JSON string.
func fitting(text string, room int) int {
	for i, r := range text {
		switch {
		case r == '"' || r == '\\' || r == '\n' || r == '\t' || r == '\r' || r == '\b' || r == '\f':
			room -= len(`\n`)
		case r < ' ' || r == '\u2028' || r == '\u2029':
			room -= len(`\u0000`)
		default:
			room -= utf8.RuneLen(r)
		}
		if room < 0 {
			return i
		}
	}
	return len(text)
}
