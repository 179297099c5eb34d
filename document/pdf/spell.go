package pdf

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"
)

// lineEndHyphen is what PDFium puts in place of a hyphen and the line break after it.
const lineEndHyphen = '\ufffe'

var number = regexp.MustCompile(`\d[-−]?\d+`)

// spell returns the plain form of a text that starts at an index. It marks the
// exponents of numbers, so that ten to the power of three does not read as 103.
func (t textPage) spell(text string, index int) string {
	var out strings.Builder
	done := 0
	for _, match := range number.FindAllStringIndex(text, -1) {
		digits := []rune(text[match[0]:match[1]])
		index += utf16Len(text[done:match[0]])
		if size := t.fontSize(index); t.fontSize(index+len(digits)-1) < size {
			base := 1
			for base < len(digits)-1 && t.fontSize(index+base) == size {
				base++
			}
			if t.glyph(index + base).isAbove(t.glyph(index)) {
				digits = slices.Insert(digits, base, '^')
			}
		}
		out.WriteString(text[done:match[0]] + string(digits))
		index, done = index+utf16Len(text[match[0]:match[1]]), match[1]
	}
	return plain(out.String() + text[done:])
}

func utf16Len(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// plain spells a line as one would type it: words are joined over line ends, and
// ligatures and Arabic letter forms become their letters.
func plain(s string) string {
	var out strings.Builder
	runes := []rune(s)
	for i, r := range runes {
		switch {
		case r == lineEndHyphen:
			// The hyphen of "non-European" or "ISO-9001" is part of the word.
			if i+1 == len(runes) || !unicode.IsLower(runes[i+1]) && (i == 0 || !unicode.IsUpper(runes[i-1]) || !unicode.IsUpper(runes[i+1])) {
				out.WriteByte('-')
			}
		case r >= '\ufb00' && r <= '\ufdff' || r >= '\ufe70' && r <= '\ufefc' || unicode.Is(unicode.Radical, r):
			out.WriteString(norm.NFKC.String(string(r)))
		default:
			out.WriteRune(r)
		}
	}
	return norm.NFC.String(out.String())
}
