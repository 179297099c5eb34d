package office

import (
	"strings"

	"github.com/toolloop/toolloop/document/internal/markdown"
)

const maxWordColumns = 63 // Word's own limit, which bounds the span of a cell

// A wordReader converts a docx file.
type wordReader struct {
	*Package
	rels      relationships // of the part being read
	styles    styles
	numbering *numbering
	notes     map[noteKey]string // the label of each note that the text refers to
	noteCount map[string]int     // by kind
	fields    []*strings.Builder // the instructions of the fields that are open
	pages     pageCounter
}

// A block is a paragraph, a heading, an item of a list or a table.
type block struct {
	markdown string
	item     bool
	page     int
}

func (p *Package) writeDocument() {
	rels := p.relationships(p.main)
	styles := p.styles(rels.first("styles"))
	w := &wordReader{
		Package: p, rels: rels, styles: styles, numbering: p.numbering(rels.first("numbering"), styles),
		notes: map[noteKey]string{}, noteCount: map[string]int{}, pages: pageCounter{page: 1},
	}
	last := block{page: 1}
	p.out.Block(markdown.Mark("page 1"))
	p.stream(p.main, func(n *node) {
		for _, b := range w.blocks(nil, n.unwrapped(), false) {
			if b.page = max(b.page, last.page); b.page > last.page {
				p.out.Block(markdown.Mark("page %d", b.page))
			}
			if b.item && last.item && b.page == last.page {
				p.out.Line(b.markdown)
			} else {
				p.out.Block(b.markdown)
			}
			last = b
		}
	}, "p", "tbl", "altChunk", "oMathPara", "AlternateContent")
	for _, kind := range []string{"footnote", "endnote", "comment"} {
		w.writeNotes(kind, rels.first(kind+"s"))
	}
	w.writeMargins("Header", rels.all("header"))
	w.writeMargins("Footer", rels.all("footer"))
}

// blocks appends the blocks in nodes to found. Inside a cell or a note, where
// Markdown has no headings or tables, they are flat: plain lines.
func (w *wordReader) blocks(found []block, nodes []*node, flat bool) []block {
	for _, n := range nodes {
		switch {
		case w.stopped():
			return found
		case n.name == "p" || n.name == "oMathPara":
			found = w.paragraph(found, n, flat)
		case n.name == "tbl" && !flat:
			found = w.table(found, n)
		case n.name == "altChunk":
			found = append(found, block{markdown: markdown.Mark("an embedded file is left out: save the document in Word to merge it")})
		default:
			found = w.blocks(found, n.children, flat)
		}
	}
	return found
}

// flatText returns everything in n as plain lines.
func (w *wordReader) flatText(n *node) string {
	var lines []string
	for _, b := range w.blocks(nil, n.elements(), true) {
		lines = append(lines, b.markdown)
	}
	return strings.Join(lines, "\n")
}

func (w *wordReader) paragraph(found []block, n *node, flat bool) []block {
	properties := n.child("pPr")
	style := w.styles.of(properties)
	if properties.child("pageBreakBefore").on() {
		w.pages.turn()
	}
	line := inline{wordReader: w}
	line.add(n)
	label, bullet := w.numbering.next(style)
	if section := properties.child("sectPr"); section != nil && section.val("type") != "continuous" {
		w.pages.turn()
	}

	b := block{markdown: markdown.Text(line.String()), page: line.page}
	switch {
	case b.markdown == "":
	case style.heading > 0 && !flat:
		if !bullet {
			b.markdown = label + " " + b.markdown
		}
		b.markdown = markdown.Heading(style.heading, b.markdown)
	case label != "":
		b.markdown, b.item = markdown.Item(style.level, w.countRepeated(label), b.markdown), true
	}
	if b.markdown != "" {
		found = append(found, b)
	}
	for _, drawing := range line.drawings {
		found = w.drawing(found, drawing, flat)
	}
	return found
}

// drawing appends what a picture, chart, diagram or text box has to say.
func (w *wordReader) drawing(found []block, n *node, flat bool) []block {
	boxes := n.all("txbxContent")
	if len(boxes) > 0 {
		return w.blocks(found, boxes, flat)
	}
	texts := w.graphic(n, w.rels)
	for _, wordArt := range n.all("textpath") {
		texts = append(texts, markdown.Text(wordArt.attr("string")))
	}
	for _, text := range texts {
		if text != "" {
			found = append(found, block{markdown: text})
		}
	}
	return found
}

func (w *wordReader) table(found []block, n *node) []block {
	var rows [][]string
	var page int
	for _, tr := range n.all("tr") {
		row := make([]string, min(max(integer(tr.val("trPr", "gridBefore"), 0), 0), maxWordColumns))
		// A row that runs over a page records the break in each of its cells.
		start, end := w.pages.page, w.pages.page
		for _, tc := range tr.all("tc") {
			w.pages.page = start
			row = append(row, w.flatText(tc))
			for span := integer(tc.val("tcPr", "gridSpan"), 1); span > 1 && len(row) < maxWordColumns; span-- {
				row = append(row, "")
			}
			end = max(end, w.pages.page)
		}
		if w.pages.page = end; page == 0 {
			page = end
		}
		w.retain(len(row) / 4)
		if rows = append(rows, row); w.err != nil {
			return found
		}
	}
	if table := markdown.Table(rows); table != "" {
		found = append(found, block{markdown: table, page: page})
	}
	return found
}

// A pageCounter follows the page breaks that a file records. Word also records
// where its last layout broke the pages, so one break can appear twice.
type pageCounter struct {
	page    int
	hasText bool
}

func (c *pageCounter) turn() {
	if c.hasText {
		c.page, c.hasText = c.page+1, false
	}
}
