// Package text makes text from a model, a page or a user safe to show in a
// terminal or in Markdown. Everything here is deterministic, so workflow code
// may call it.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Visible spells out whatever a terminal would obey or a reader would miss: a
// character as <U+202E>, an invalid byte as <0xFF>. Newlines, tabs, emoji and
// the joiners of scripts that need them stay. The escapes have no backslash,
// because in code they would pass for the language's own.
func Visible(s string) string {
	var out strings.Builder
	copied := 0
	hidden, hiddenEnd := NextInvisible(s, 0)
	for i := 0; i < len(s); {
		if i == hiddenEnd {
			hidden, hiddenEnd = NextInvisible(s, i)
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		var escape string
		switch {
		case r == utf8.RuneError && size == 1:
			escape = "<0x" + hex(rune(s[i]), 2) + ">"
		case i >= hidden || misleads(s, i, r):
			escape = spell(r)
		}
		if escape != "" {
			out.WriteString(s[copied:i])
			out.WriteString(escape)
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// misleads reports whether r, at s[i], is a control character or may be drawn
// as a blank. A false space matters: after one, a shell's # starts no comment.
func misleads(s string, i int, r rune) bool {
	switch r {
	case '\n', '\t':
		return false
	case '\u2800', '\uFFFC', '\U0001D159': // blank Braille, object mark, null notehead
		return true
	case '\u3000': // the ordinary space of Chinese and Japanese prose
		before, _ := utf8.DecodeLastRuneInString(s[:i])
		after, _ := utf8.DecodeRuneInString(s[i+utf8.RuneLen(r):])
		return !isWide(before) || !isWide(after)
	}
	// Emoji newer than Go's tables do not count as printable.
	return !unicode.IsPrint(r) && !unicode.Is(unicode.Cf, r) && !isEmoji(r)
}

func isWide(r rune) bool {
	return r > '\u3000' && r != utf8.RuneError && unicode.In(r, unicode.L, unicode.N, unicode.P) && !isInvisible(r)
}

func spell(r rune) string { return "<U+" + hex(r, 4) + ">" }

func hex(r rune, width int) string {
	digits := strings.ToUpper(strconv.FormatInt(int64(r), 16))
	return strings.Repeat("0", max(0, width-len(digits))) + digits
}

// Line is Visible on one line of at most maxBytes: each run of white space
// becomes one space, and a cut ends in an ellipsis where there is room for one.
func Line(s string, maxBytes int) string {
	var words strings.Builder
	for word := range strings.FieldsSeq(s) {
		if words.Len() > 0 {
			words.WriteByte(' ')
		}
		words.WriteString(word)
		if words.Len() > maxBytes {
			break
		}
	}
	line := Visible(words.String())
	if len(line) <= maxBytes {
		return line
	}
	// The cut may strand a joiner or half of a flag.
	if maxBytes < len(ellipsis) {
		return StripInvisible(Clip(line, maxBytes))
	}
	return strings.TrimRight(StripInvisible(Clip(line, maxBytes-len(ellipsis))), " ") + ellipsis
}

// Clip returns the longest prefix of s that has at most maxBytes and does not
// end inside a character.
func Clip(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	for start := maxBytes - 1; start >= 0 && start > maxBytes-utf8.UTFMax; start-- {
		if _, size := utf8.DecodeRuneInString(s[start:]); start+size > maxBytes {
			return s[:start]
		}
	}
	return s[:max(0, maxBytes)]
}
