package pagetext

import (
	"slices"
	"strings"
)

const (
	// Cells that span rows or columns are padded with empty ones, up to this
	// many for each real cell of the table.
	paddingPerCell = 4
	// Row spans are followed in this many columns.
	maxSpannedColumns = 64
	// With no header, a cell with more blocks than this is page layout.
	maxCellBlocks = 6
)

// grid is a table taken apart.
type grid struct {
	rows [][]*node
	// loose holds the caption and whatever else stands outside the cells.
	loose []*node
	// looseBefore counts those that come before the last cell. The others include
	// the rows past the limit on nodes.
	looseBefore int
	cells       int
	hasHeader   bool
}

func (r *renderer) table(n *node) {
	var g grid
	if !r.singleLine {
		g.collect(n)
	}
	if !g.isData() {
		r.contents(n)
		return
	}
	for _, loose := range g.loose[:g.looseBefore] {
		r.node(loose)
	}
	r.endLink()
	r.gap = paragraphGap
	width := g.align()
	for i, row := range g.rows {
		if i > 0 {
			r.row(row)
			continue
		}
		// Markdown takes the number of columns from the first row.
		r.row(append(row, make([]*node, width-len(row))...))
		r.line([]byte("|" + strings.Repeat("-|", width)))
	}
	r.gap = paragraphGap
	for _, loose := range g.loose[g.looseBefore:] {
		r.node(loose)
	}
}

func (r *renderer) row(cells []*node) {
	r.line([]byte("|"))
	r.singleLine, r.inCell = true, true
	for _, cell := range cells {
		if cell != nil {
			r.gap = spaceGap
			r.contents(cell)
		}
		r.out, r.gap = append(r.out, " |"...), noGap
	}
	r.singleLine, r.inCell = false, false
}

func (g *grid) collect(parent *node) {
	inRow := false
	for child := range parent.children() {
		switch child.tag {
		case "thead", "tbody", "tfoot", "tr":
			g.collect(child)
			inRow = false
		case "td", "th":
			if !inRow {
				g.rows, inRow = append(g.rows, nil), true
			}
			g.rows[len(g.rows)-1] = append(g.rows[len(g.rows)-1], child)
			g.cells++
			g.looseBefore = len(g.loose)
			g.hasHeader = g.hasHeader || child.tag == "th"
		default:
			if child.letters > 0 {
				g.loose = append(g.loose, child)
			}
		}
	}
}

// isData tells a table of values from one that lays out a page or a listing.
func (g *grid) isData() bool {
	if g.cells == len(g.rows) {
		return false
	}
	hasText := false
	for _, row := range g.rows {
		for _, cell := range row {
			if cell.holds&holdsTable != 0 || !g.hasHeader && (cell.holds&holdsCode != 0 || cell.blocks > maxCellBlocks) {
				return false
			}
			hasText = hasText || cell.letters > 0
		}
	}
	return hasText
}

// align puts nil where a cell spans, so that values stay under their headers,
// and returns the number of columns.
func (g *grid) align() (width int) {
	padding := paddingPerCell * g.cells
	var coveredUntil [maxSpannedColumns]int
	for y, cells := range g.rows {
		row := make([]*node, 0, len(cells))
		for _, cell := range cells {
			for ; padding > 0 && len(row) < maxSpannedColumns && coveredUntil[len(row)] > y; padding-- {
				row = append(row, nil)
			}
			extra := min(int(cell.colspan)-1, maxSpannedColumns-1, padding)
			padding -= extra
			for x := len(row); x <= len(row)+extra && x < maxSpannedColumns; x++ {
				coveredUntil[x] = y + int(cell.rowspan)
			}
			row = append(append(row, cell), slices.Repeat([]*node{nil}, extra)...)
		}
		for row[len(row)-1] == nil {
			row = row[:len(row)-1]
		}
		g.rows[y], width = row, max(width, len(row))
	}
	return width
}
