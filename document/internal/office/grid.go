package office

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolloop/toolloop/document/internal/markdown"
)

const (
	maxColumns = 16_384 // Excel's own limit
	// A sheet with more places than this for each filled cell is written as a list.
	maxSparseness = 25
	cellEdgeBytes = len("|  ")
)

// A grid holds the filled cells of a sheet, so that its cost does not depend on
// where they are.
type grid struct {
	room    int // in the Markdown
	text    strings.Builder
	cells   []cell
	rows    []gridRow
	columns map[int32]int // the place of each used column in the table
}

type cell struct{ column, end int32 } // end is an offset in the grid's text

type gridRow struct {
	number, end int32 // end is an index in the grid's cells
	hidden      bool
}

//nolint:gosec // Each number is within a limit far below that of an int32.
func (g *grid) add(row, column int, text string, hidden bool) {
	if text == "" {
		return
	}
	if len(g.rows) == 0 || g.rows[len(g.rows)-1].number != int32(row) {
		g.rows = append(g.rows, gridRow{number: int32(row), hidden: hidden})
		g.room -= cellEdgeBytes
	}
	if g.columns == nil {
		g.columns = map[int32]int{}
	}
	g.columns[int32(column)] = 0
	g.text.WriteString(text)
	g.cells = append(g.cells, cell{int32(column), int32(g.text.Len())})
	g.rows[len(g.rows)-1].end = int32(len(g.cells))
	g.room -= len(text) + cellEdgeBytes
}

// write writes a table with the sheet's own row numbers and column letters,
// without its empty rows and columns.
func (g *grid) write(out *markdown.Writer) {
	if len(g.cells) == 0 {
		return
	}
	header := []string{""}
	for _, column := range slices.Sorted(maps.Keys(g.columns)) {
		g.columns[column] = len(header)
		header = append(header, columnName(int(column)))
	}
	sparse := int64(len(g.rows))*int64(len(g.columns)) > maxSparseness*int64(len(g.cells))
	if sparse {
		out.Block(markdown.Header([]string{"Cell", "Value"}))
	} else {
		out.Block(markdown.Header(header))
	}
	text, line := g.text.String(), make([]string, len(header))
	var next, offset int32
	for _, row := range g.rows {
		if out.Full() {
			return
		}
		if line[0] = strconv.Itoa(int(row.number)); row.hidden {
			line[0] += " (hidden)"
		}
		for _, c := range g.cells[next:row.end] {
			if place := g.columns[c.column]; sparse {
				out.Line(markdown.Row([]string{header[place] + line[0], text[offset:c.end]}))
			} else {
				line[place] = text[offset:c.end]
			}
			offset = c.end
		}
		if next = row.end; !sparse {
			out.Line(markdown.Row(line))
			clear(line)
		}
	}
}

// columnOf returns the column of a reference such as "AB12", counted from 1.
func columnOf(ref string, otherwise int) (column int) {
	for _, c := range []byte(ref) {
		if c |= 'a' - 'A'; c < 'a' || c > 'z' || column > maxColumns {
			break
		}
		column = column*26 + int(c-'a') + 1
	}
	if column == 0 {
		return otherwise
	}
	return column
}

func columnName(column int) (name string) {
	for ; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
