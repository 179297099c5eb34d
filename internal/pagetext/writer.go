package pagetext

import (
	"bytes"
	"strings"
)

// maxIndent bounds what nested lists and quotes put in front of each line.
// Deeper ones continue at that level.
const maxIndent = 16

// Markdown is cut at maxTextBytes, which only a page built to grow reaches.
const (
	maxTextBytes = 32 << 20
	cutNotice    = "\n\n(The rest of this page is left out: its text is over 32 MiB.)"
)

// gap is the white space owed before the next text. The widest request wins.
type gap uint8

const (
	noGap gap = iota
	spaceGap
	lineGap
	paragraphGap
)

// writer lays out Markdown. It holds back gaps and markers until text follows,
// so empty elements leave no trace.
type writer struct {
	out []byte
	gap gap
	// indent starts each line. lead stands in for it on the next line, and
	// holds the markers of the list items that start there.
	indent, lead string
	// shown is the length of the part of indent that the last line shares.
	shown int
	// opening is markup to write before the next text.
	opening string
	// link is the target of the link that the next text starts or continues.
	link     string
	linkOpen bool
	// lineStart is where the text of the current line starts in out.
	lineStart int
	// singleLine and inCell are set inside a heading or a table cell.
	singleLine, inCell bool
	inList             bool
}

func (w *writer) separate(g gap) {
	switch {
	case w.singleLine:
		g = min(g, spaceGap)
	case w.inList:
		g = min(g, lineGap)
	}
	w.gap = max(w.gap, g)
}

// nest writes body as a list item or quote: marker starts its first line and
// indent the others.
func (w *writer) nest(marker, indent string, body func()) {
	if w.singleLine || len(w.indent)+len(indent) > maxIndent {
		body()
		return
	}
	outer := len(w.indent)
	w.indent, w.lead = w.indent+indent, w.lead+marker
	body()
	w.indent, w.lead, w.shown = w.indent[:outer], w.lead[:outer], min(w.shown, outer)
}

// startLine settles the gap, and starts a line if one is owed.
func (w *writer) startLine() {
	if w.gap >= lineGap || len(w.out) == 0 {
		if w.linkOpen {
			w.endLink()
		}
		if len(w.out) > 0 {
			w.out = append(w.out, '\n')
			if w.gap == paragraphGap {
				w.out = append(append(w.out, strings.TrimRight(w.indent[:w.shown], " ")...), '\n')
			}
		}
		w.out = append(w.out, w.lead...)
		w.lead, w.shown, w.lineStart = w.indent, len(w.indent), len(w.out)
	} else if w.gap == spaceGap {
		w.out = append(w.out, ' ')
	}
	w.gap = noGap
}

// startText writes all that was held back for the next text.
func (w *writer) startText() {
	w.startLine()
	w.out, w.opening = append(w.out, w.opening...), ""
	if w.link != "" && !w.linkOpen {
		if w.endsWith('!') { // or the link would be an image
			w.out = append(w.out[:len(w.out)-1], `\!`...)
		}
		w.out, w.linkOpen = append(w.out, '['), true
	}
}

func (w *writer) endLink() {
	if w.linkOpen {
		w.out = append(append(append(w.out, "]("...), w.link...), ')')
	}
	w.link, w.linkOpen = "", false
}

// line writes a whole line with no escaping.
func (w *writer) line(text []byte) {
	if w.full() {
		return
	}
	w.gap = max(w.gap, lineGap)
	w.startLine()
	w.out = append(w.out, text...)
	if len(text) == 0 {
		w.out = bytes.TrimRight(w.out, " ")
	}
}

// text writes a page's words, with white space collapsed and markup escaped.
func (w *writer) text(text []byte) {
	for i := 0; i < len(text) && !w.full(); {
		start := i
		for i < len(text) && !isSpace(text[i]) {
			i++
		}
		switch {
		case i > start:
			w.startText()
			w.word(text[start:i], i < len(text))
		case text[i] == lineBreak:
			w.separate(lineGap)
			i++
		default:
			w.separate(spaceGap)
			i++
		}
	}
}

func (w *writer) full() bool { return len(w.out) >= maxTextBytes }

func (w *writer) endsWith(c byte) bool { return len(w.out) > 0 && w.out[len(w.out)-1] == c }
