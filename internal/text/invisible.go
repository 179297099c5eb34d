package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	nonJoiner  = '\u200C'
	joiner     = '\u200D'
	textStyle  = '\uFE0E'
	emojiStyle = '\uFE0F'
	keycap     = '\u20E3'
	blackFlag  = '\U0001F3F4'

	// The tags of the only subdivision flags that Unicode recommends. Allowing
	// every well-formed one would let each flag carry a hidden word.
	tagsGB       = "\U000E0067\U000E0062"
	tagsEngland  = tagsGB + "\U000E0065\U000E006E\U000E0067\U000E007F"
	tagsScotland = tagsGB + "\U000E0073\U000E0063\U000E0074\U000E007F"
	tagsWales    = tagsGB + "\U000E0077\U000E006C\U000E0073\U000E007F"
)

// NextInvisible finds the first run s[start:end], at or after from, of
// characters that draw nothing and that no emoji or script around them needs.
// Without one, both results are len(s).
func NextInvisible(s string, from int) (start, end int) {
	for i := from; i < len(s); {
		if s[i] < utf8.RuneSelf {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if !isInvisible(r) {
			i += size
			continue
		}
		if n := needed(s[:i], s[i:]); n > 0 {
			i += n
			continue
		}
		length := strings.IndexFunc(s[i:], func(r rune) bool { return !isInvisible(r) })
		if length < 0 {
			return i, len(s)
		}
		return i, i + length
	}
	return len(s), len(s)
}

// StripInvisible removes every run that NextInvisible finds in s, which must be
// valid UTF-8: stray bytes on both sides of a run could join into a character.
func StripInvisible(s string) string {
	var out strings.Builder
	for from := 0; from < len(s); {
		start, end := NextInvisible(s, from)
		out.WriteString(s[from:start])
		from = end
	}
	return out.String()
}

// isInvisible covers Unicode's default-ignorable and format characters, less
// the few that are drawn.
func isInvisible(r rune) bool {
	switch {
	case r < 0x061C: // Latin, Greek, Cyrillic, Hebrew
		return r == 0x00AD || r == 0x034F
	case r > 0x2070 && r < 0xFE00: // symbols, Chinese, Japanese, Korean
		return r == 0x3164
	case r > 0x08E2 && r < 0x115F: // South Asian scripts
		return false
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// needed returns how many bytes at the start of rest, which begins with an
// invisible character, belong to the text before it. Each case leans on a
// visible neighbour, so a run that spells a message never passes.
func needed(before, rest string) int {
	prev, prevSize := utf8.DecodeLastRuneInString(before)
	r, size := utf8.DecodeRuneInString(rest)
	next, _ := utf8.DecodeRuneInString(rest[size:])

	var ok bool
	switch {
	case r == joiner && prev == emojiStyle:
		base, _ := utf8.DecodeLastRuneInString(before[:len(before)-prevSize])
		ok = isEmoji(base) && isEmoji(next)
	case isInvisible(prev):
	case r == joiner:
		ok = isEmoji(prev) && isEmoji(next) || usesJoiners(prev)
	case r == nonJoiner: // a Persian suffix can follow a Latin word
		ok = usesJoiners(prev) || unicode.In(prev, unicode.L, unicode.N) && usesJoiners(next)
	case r == textStyle || r == emojiStyle:
		ok = isEmoji(prev) || next == keycap && strings.ContainsRune("0123456789#*", prev)
	case r >= 0xFE00 && r <= 0xFE02, r >= 0xE0100 && r <= 0xE010F: // forms of an ideograph, as in names
		ok = unicode.Is(unicode.Han, prev)
	case r >= 0x180B && r <= 0x180F:
		ok = unicode.Is(unicode.Mongolian, prev)
	case prev == blackFlag:
		for _, tags := range [...]string{tagsEngland, tagsScotland, tagsWales} {
			if strings.HasPrefix(rest, tags) {
				return len(tags)
			}
		}
	}
	if !ok {
		return 0
	}
	return size
}

// isEmoji errs towards yes: it takes whole blocks, so that emoji added to
// Unicode later are covered.
func isEmoji(r rune) bool {
	switch r {
	case '©', '®', '‼', '⁉', '™', 'ℹ', 'Ⓜ', '⤴', '⤵', '〰', '〽', '㊗', '㊙':
		return true
	}
	return r >= 0x2190 && r <= 0x21FF || r >= 0x2300 && r <= 0x23FF || r >= 0x25A0 && r <= 0x27BF ||
		r >= 0x2B00 && r <= 0x2B55 || r >= 0x1F000 && r <= 0x1FAFF
}

func usesJoiners(r rune) bool {
	if !unicode.In(r, unicode.L, unicode.M, unicode.N) || isInvisible(r) {
		return false
	}
	// The blocks from Arabic to Sinhala hold marks that belong to no one script.
	return r >= 0x0600 && r <= 0x0DFF || unicode.In(r, unicode.Arabic, unicode.Tibetan, unicode.Myanmar,
		unicode.Khmer, unicode.Mongolian, unicode.Tifinagh, unicode.Balinese, unicode.Javanese, unicode.Adlam)
}
