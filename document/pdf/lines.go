package pdf

import (
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/klippa-app/go-pdfium/requests"
)

// These distances are in font sizes.
const (
	wordGap     = 0.03
	cellGap     = 1.0
	scriptShift = 0.65 // of a superscript or subscript from its baseline
	// Prose takes less than this for each character, even in a typewriter font.
	proseWidth = 0.62
)

const maxJoinBytes = 2000

// A line runs on over a hyphenated word, so it may end lower than it starts.
type line struct {
	cells       []cell // at least one
	first, last glyph
}

// A cell is a part of a line that wide gaps set apart.
type cell struct {
	text        string
	left, right float64
}

func (l line) text() string {
	if len(l.cells) == 1 {
		return l.cells[0].text
	}
	texts := make([]string, len(l.cells))
	for i, c := range l.cells {
		texts[i] = c.text
	}
	return strings.Join(texts, " ")
}

// size is the smaller of the two, so that a drop capital makes no heading.
func (l line) size() float64 { return math.Round(2*min(l.first.size, l.last.size)) / 2 }

func (l line) width() float64 { return l.last.x - l.first.x }

// lines returns a page's lines in the order in which they are drawn. A call into
// the engine is costly, so it measures only the ends of most lines.
func (f *file) lines(ref requests.Page) ([]line, error) {
	loaded, err := f.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: ref})
	if err != nil {
		return nil, err
	}
	t := textPage{file: f, ref: loaded.TextPage}
	chars, err := f.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: t.ref})
	if err != nil {
		return nil, err
	}
	var lines []line
	if chars.Count > 0 {
		all, err := f.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: t.ref, Count: chars.Count})
		if err != nil {
			return nil, err
		}
		t.skipsChars = utf16Len(all.Text) != chars.Count
		lines = t.split(all.Text)
	}
	_, err = f.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: t.ref})
	return lines, err
}

func (t textPage) split(all string) (lines []line) {
	offset := 0
	for raw := range strings.Lines(all) {
		text := strings.TrimSpace(raw)
		indent, _, _ := strings.Cut(raw, text)
		start := offset + utf16Len(indent)
		if offset += utf16Len(raw); text == "" {
			continue
		}
		l := line{first: t.glyph(start), last: t.glyph(start + utf16Len(text) - 1)}
		inTable := len(lines) > 0 && len(lines[len(lines)-1].cells) > 1
		isWide := l.width() > proseWidth*l.first.size*float64(utf8.RuneCountInString(text)-1)
		if (inTable || isWide) && l.width() > 0 && sameBaseline(l.first, l.last) {
			l.cells = t.cells(l, text, start)
		} else {
			l.cells = []cell{{text: t.spell(text, start), left: min(l.first.x, l.last.x), right: max(l.first.x, l.last.x) + l.last.size/2}}
		}
		if len(lines) == 0 || !t.join(&lines[len(lines)-1], l) {
			lines = append(lines, l)
		}
	}
	return lines
}

// sameBaseline reports whether two characters belong to one line of print.
func sameBaseline(a, b glyph) bool {
	return a.angle == b.angle && math.Abs(a.y-b.y) < scriptShift*max(a.size, b.size)
}

// listLabel matches a bullet or an item's number, after which a gap starts no cell.
var listLabel = regexp.MustCompile(`^([•◦▪▫■●○‣·*–\-\pC]|\(?\w{1,3}[.)]|\[\d+\])$`)

// cells measures every word of a line, whose text starts at an index.
func (t textPage) cells(l line, text string, index int) []cell {
	cells := []cell{{left: l.first.x, right: l.first.x}}
	start, end, startIndex := 0, 0, index // of the last cell
	for word := range strings.SplitSeq(text, " ") {
		if word != "" {
			last := &cells[len(cells)-1]
			left, _ := t.edges(t.charIndex(index), l.first.angle)
			if end > 0 && left-last.right > cellGap*l.first.size && (start > 0 || !listLabel.MatchString(text[:end-1])) {
				last.text, start, startIndex = t.spell(strings.TrimSpace(text[start:end]), startIndex), end, index
				cells = append(cells, cell{left: left})
			}
			_, cells[len(cells)-1].right = t.edges(t.charIndex(index+utf16Len(word)-1), l.first.angle)
		}
		index, end = index+utf16Len(word)+1, end+len(word)+1
	}
	cells[len(cells)-1].text = t.spell(text[start:], startIndex)
	return cells
}

// join adds next to l if it goes on along the same baseline. PDFium ends a line
// at every superscript.
func (t textPage) join(l *line, next line) bool {
	end, start := &l.cells[len(l.cells)-1], next.cells[0]
	if !sameBaseline(l.last, next.first) || next.first.x < l.last.x || len(end.text) > maxJoinBytes {
		return false
	}
	_, end.right = t.edges(l.last.index, l.last.angle)
	switch gap, size := next.first.x-end.right, max(l.last.size, next.first.size); {
	case gap > cellGap*size:
		l.cells, l.last = append(l.cells, next.cells...), next.last
		return true
	case gap > wordGap*size:
		end.text += " "
	case endsInDigit(end.text) && strings.IndexAny(start.text, "0123456789-−") == 0 && next.first.isAbove(l.last):
		end.text += "^"
	}
	end.text, end.right = end.text+start.text, start.right
	l.cells, l.last = append(l.cells, next.cells[1:]...), next.last
	return true
}

func endsInDigit(s string) bool { return strings.TrimRight(s, "0123456789") != s }
