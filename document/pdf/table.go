package pdf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/document/internal/markdown"
)

const (
	maxColumns = 64
	rowGap     = 3.5 // between baselines, in font sizes
	// A table may have this many lines of one cell in a row, as when a cell wraps.
	maxLoneLines = 2
)

// table returns the table that lines start with, if any, and how many of them
// it takes. A PDF has no tables, only text that lines up.
func table(lines []line) (text string, taken int) {
	rows := 0
	for i, l := range lines {
		if i > 0 {
			if drop := lines[i-1].last.y - l.first.y; drop <= 0 || drop > rowGap*l.first.size {
				break
			}
		}
		if len(l.cells) > 1 && len(l.cells) <= maxColumns {
			rows, taken = rows+1, i+1
		} else if rows == 0 || i-taken == maxLoneLines || !continues(lines[taken-1], l) {
			break
		}
	}
	if rows < 2 {
		return "", 0
	}
	columns := columnsOf(lines[:taken])
	if rows == 2 && len(columns) < 3 {
		return "", 0
	}
	cells := make([][]string, taken)
	for i, l := range lines[:taken] {
		cells[i] = make([]string, len(columns))
		for _, c := range l.cells {
			first, _ := overlapped(columns, c)
			first = min(first, len(columns)-1)
			cells[i][first] = strings.TrimSpace(cells[i][first] + " " + c.text)
		}
	}
	return markdown.Table(alignHeader(cells)), taken
}

// continues reports whether a line of one cell can belong to the table above it,
// which a title or a sentence cannot.
func continues(row, l line) bool { return l.size() <= row.size() && l.width() < row.width()/2 }

// columnsOf starts from the fullest rows, so that a cell that spans two columns
// does not merge them.
func columnsOf(lines []line) (columns []cell) {
	fullest := slices.SortedStableFunc(slices.Values(lines), func(a, b line) int { return cmp.Compare(len(b.cells), len(a.cells)) })
	for _, l := range fullest {
		for _, c := range l.cells {
			switch first, count := overlapped(columns, c); {
			case count == 0 && len(columns) < maxColumns:
				columns = slices.Insert(columns, first, c)
			case count == 1:
				columns[first].left, columns[first].right = min(columns[first].left, c.left), max(columns[first].right, c.right)
			}
		}
	}
	return columns
}

// overlapped returns the first column that does not end before c, and how many c touches.
func overlapped(columns []cell, c cell) (first, count int) {
	for first < len(columns) && columns[first].right < c.left {
		first++
	}
	for first+count < len(columns) && columns[first+count].left <= c.right {
		count++
	}
	return first, count
}

// alignHeader moves a title that has nothing beneath it over to the next column,
// if that has none. It is how numbers set to the right sit under a title set to the left.
func alignHeader(rows [][]string) [][]string {
	for i := len(rows[0]) - 2; i >= 0; i-- {
		if rows[0][i+1] == "" && !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[i] != "" }) {
			rows[0][i+1] = rows[0][i]
			for r := range rows {
				rows[r] = slices.Delete(rows[r], i, i+1)
			}
		}
	}
	return rows
}
