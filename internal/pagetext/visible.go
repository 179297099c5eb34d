package pagetext

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lineBreak marks the end of a line in a text node. No page can supply one,
// since appendVisible drops it.
const lineBreak = '\v'

// isHidden reports whether the element's own markup keeps it off the screen.
func isHidden(tag string, t traits, attrs *attributes) bool {
	if tag == "template" && attrs.shadowRootMode != "" {
		return false
	}
	return t&unshown != 0 || attrs.hidden || tag == "dialog" && !attrs.open || styleHides(attrs.style)
}

func styleHides(style string) bool {
	for declaration := range strings.SplitSeq(strings.ToLower(style), ";") {
		property, value, _ := strings.Cut(declaration, ":")
		value, _, _ = strings.Cut(value, "!")
		switch property, value = strings.TrimSpace(property), strings.TrimSpace(value); property {
		case "display":
			if value == "none" {
				return true
			}
		case "visibility", "content-visibility":
			if value == "hidden" || value == "collapse" {
				return true
			}
		}
	}
	return false
}

// appendVisible appends text without control characters and without the
// invisible ones that can smuggle or reorder words. Every space other than a
// newline or a tab becomes a plain one.
func appendVisible(out, text []byte) []byte {
	start := 0
	for i := 0; i < len(text); {
		if c := text[i]; c >= ' ' && c < 0x7f || c == '\n' || c == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if space := unicode.IsSpace(r); space || isInvisible(r) {
			out, start = append(out, text[start:i]...), i+size
			if space {
				out = append(out, ' ')
			}
		}
		i += size
	}
	return append(out, text[start:]...)
}

func isInvisible(r rune) bool {
	switch {
	case r == '\u00ad', r == '\u200b', r == '\ufeff', r >= '\u2060' && r <= '\u2069':
		return true
	case r >= '\u202a' && r <= '\u202e': // bidirectional embeddings and overrides
		return true
	case r >= 0xe0000 && r <= 0xe007f: // tag characters, an invisible copy of ASCII
		return true
	}
	return unicode.IsControl(r)
}

func isSpace(c byte) bool { return c <= ' ' }

// oneLine returns text with each run of white space as one space, and none at the ends.
func oneLine(text []byte) []byte {
	line := make([]byte, 0, len(text))
	for word := range bytes.FieldsSeq(text) {
		line = append(append(line, word...), ' ')
	}
	return bytes.TrimSuffix(line, []byte(" "))
}
