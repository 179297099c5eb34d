package confine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

const (
	defaultMaxBytes = 128 << 10
	minMaxBytes     = 512
)

// room returns how many bytes of maxBytes are left beside the frame of a result.
func room(maxBytes int, frame any) (int, error) {
	if maxBytes == 0 {
		maxBytes = defaultMaxBytes
	}
	if maxBytes < minMaxBytes {
		return 0, fmt.Errorf("the size limit of a result must be at least %d bytes", minMaxBytes)
	}
	return maxBytes - encodedSize(frame), nil
}

func encodedSize(v any) int {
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
