package pdf

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/toolloop/toolloop/document/internal/markdown"
)

const (
	headingScale    = 1.15 // times the size of the body text
	maxHeadingBytes = 200
	maxHeadingLevel = 4
	paragraphGap    = 1.6 // between baselines, in font sizes
)

// A flow is a run of lines that goes down the page, such as a column.
type flow struct {
	lines       []line
	top, bottom float64
	band        int
}

// readingOrder trusts the order of drawing among flows that stand side by side,
// since programs draw columns as they are read. It puts flows that lie wholly
// above or below each other in order, since a header or footer is drawn at any time.
func readingOrder(lines []line) []line {
	var bytesAt [4]int
	for _, l := range lines {
		bytesAt[l.first.angle] += len(l.text())
	}
	commonest := slices.Index(bytesAt[:], slices.Max(bytesAt[:]))

	var flows []*flow
	var sideways []line
	var current *flow
	for _, l := range lines {
		if l.first.angle != commonest {
			sideways = append(sideways, l)
			continue
		}
		if current == nil || l.first.y > current.bottom+l.first.size {
			current = &flow{top: l.first.y, bottom: l.first.y}
			flows = append(flows, current)
		}
		current.lines = append(current.lines, l)
		current.top, current.bottom = max(current.top, l.first.y), min(current.bottom, l.first.y)
	}

	downwards := slices.SortedFunc(slices.Values(flows), func(a, b *flow) int { return cmp.Compare(b.top, a.top) })
	var band int
	var bottom float64
	for i, f := range downwards {
		if i == 0 || f.top < bottom-f.lines[0].first.size {
			band, bottom = band+1, f.bottom
		}
		f.band, bottom = band, min(bottom, f.bottom)
	}
	slices.SortStableFunc(flows, func(a, b *flow) int { return a.band - b.band })

	ordered := make([]line, 0, len(lines))
	for _, f := range flows {
		ordered = append(ordered, f.lines...)
	}
	return append(ordered, sideways...)
}

// headingLevels gives a level to each font size that is clearly above the most common one.
func headingLevels(pages []page) map[float64]int {
	bytesAt := map[float64]int{}
	for _, p := range pages {
		for _, l := range p.lines {
			if l.size() > 0 && hasWord(l.text()) {
				bytesAt[l.size()] += len(l.text())
			}
		}
	}
	sizes := slices.Sorted(maps.Keys(bytesAt))
	slices.Reverse(sizes)
	var body float64
	for _, size := range sizes {
		if bytesAt[size] > bytesAt[body] {
			body = size
		}
	}
	levels := map[float64]int{}
	for i, size := range sizes {
		// A size that holds much of the text is a second body size.
		if size >= body*headingScale && bytesAt[size] < max(bytesAt[body]/4, maxHeadingBytes) {
			levels[size] = min(i+1, maxHeadingLevel)
		}
	}
	return levels
}

func hasWord(s string) bool {
	letters := 0
	return strings.ContainsFunc(s, func(r rune) bool {
		if unicode.IsLetter(r) {
			letters++
		}
		return letters > 1
	})
}

// bullet matches the sign before an item of a list. Symbol fonts have theirs in the private range.
var bullet = regexp.MustCompile(`(?m)^[•◦▪▫■●○‣\x{f0a7}\x{f0b7}] *`)

// writeLines groups lines into tables, paragraphs and headings. It keeps the
// line breaks of a paragraph, which may be an address or a list.
func writeLines(w *markdown.Writer, lines []line, levels map[float64]int) {
	for len(lines) > 0 && !w.Full() {
		if text, taken := table(lines); taken > 0 {
			w.Block(text)
			lines = lines[taken:]
			continue
		}
		level, texts := levels[lines[0].size()], []string{lines[0].text()}
		for n := 1; n < len(lines) && levels[lines[n].size()] == level && follows(lines[n-1], lines[n]); n++ {
			if _, taken := table(lines[n:]); taken > 0 {
				break
			}
			texts = append(texts, lines[n].text())
		}
		lines = lines[len(texts):]
		if text := strings.Join(texts, "\n"); level > 0 && len(text) <= maxHeadingBytes && hasWord(text) {
			w.Block(markdown.Heading(level, text))
		} else {
			w.Block(bullet.ReplaceAllString(markdown.Text(text), "- "))
		}
	}
}

func follows(above, below line) bool {
	drop, size := above.last.y-below.first.y, max(above.last.size, below.first.size)
	return drop > -size && drop <= paragraphGap*size
}
