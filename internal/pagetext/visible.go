package pagetext

import (
	"bytes"
	"iter"
	"strconv"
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

// declarations yields the properties and values of a style attribute.
func declarations(style string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for declaration := range strings.SplitSeq(strings.ToLower(style), ";") {
			property, value, found := strings.Cut(declaration, ":")
			value, _, _ = strings.Cut(value, "!")
			if found && !yield(strings.TrimSpace(property), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

func styleHides(style string) bool {
	for property, value := range declarations(style) {
		if property == "display" && value == "none" ||
			strings.HasSuffix(property, "visibility") && (value == "hidden" || value == "collapse") {
			return true
		}
	}
	return false
}

// styleFades reports whether a style makes text transparent, sizeless or far
// off the screen, other than as the start of an animation.
func styleFades(style string) (fades bool) {
	const farOff = -999
	for property, value := range declarations(style) {
		switch property {
		case "transform", "transition", "animation":
			return false
		case "opacity", "font-size", "left", "top", "text-indent":
			number, err := strconv.ParseFloat(strings.TrimRight(value, "ptxrem%"), 32)
			scales := property == "opacity" || property == "font-size"
			fades = fades || err == nil && (number <= farOff || scales && number == 0)
		}
	}
	return fades
}

// dropProbablyHidden drops what is hidden in all likelihood from a measured tree.
func dropProbablyHidden(root *node) {
	dropWhere(root, func(n *node) bool {
		// A whole page is hidden while a dialog is open or a script loads.
		wholePage := n.holds&(holdsMain|holdsHeading) != 0 && over(n.letters, root.letters, 50)
		// Blocks inside a faded element often set a size of their own.
		return (n.hint == hintHiddenClass || n.hint == hintAriaHidden) && !wholePage || n.hint == hintFaded && n.blocks == 0
	})
	measure(root)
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
