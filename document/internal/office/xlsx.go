package office

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/toolloop/toolloop/document/internal/markdown"
	"github.com/toolloop/toolloop/document/internal/numfmt"
)

// A workbook converts an xlsx file.
type workbook struct {
	*Package
	strings []string
	formats []numfmt.Format   // by the index of a cell's style
	people  map[string]string // the authors of threaded comments, by id
}

func (p *Package) writeWorkbook() {
	root, rels := p.tree(p.main), p.relationships(p.main)
	p.date1904 = isTrue(root.child("workbookPr").attr("date1904"))
	b := &workbook{Package: p, formats: p.cellFormats(rels.first("styles")), people: map[string]string{}}
	var size int
	p.stream(rels.first("sharedStrings"), func(n *node) {
		const headerBytes = 16
		text := richText(n)
		b.strings = append(b.strings, text)
		if size += len(text) + headerBytes; size > nodeBytes*maxNodes {
			p.fail(errComplex)
		}
	}, "si")
	for person := range p.tree(rels.first("person")).each("person") {
		b.people[person.attr("id")] = person.attr("displayName")
	}
	for i, sheet := range root.child("sheets").all("sheet") {
		if p.stopped() {
			return
		}
		p.out.Block(markdown.Mark("sheet %d: %s", i+1, unescape(sheet.attr("name"))))
		if state := sheet.attr("state"); state != "" && state != "visible" {
			p.out.Block(markdown.Mark("this sheet is hidden"))
		}
		if part := rels.byID[sheet.relID()]; p.has(part, "sheet") {
			p.withTemporaryNodes(func() { b.writeSheet(part) })
		}
	}
}

func (p *Package) cellFormats(part string) (formats []numfmt.Format) {
	custom := map[int]numfmt.Format{}
	p.stream(part, func(n *node) {
		for f := range n.each("numFmt") {
			if p.retain(len(f.attr("formatCode"))); p.err == nil {
				custom[integer(f.attr("numFmtId"), -1)] = numfmt.Parse(f.attr("formatCode"))
			}
		}
		for xf := range n.each("xf") {
			id := integer(xf.attr("numFmtId"), 0)
			format, ok := custom[id]
			if !ok {
				format = numfmt.BuiltIn(id)
			}
			formats = append(formats, format)
			p.retain(1)
		}
	}, "numFmts", "cellXfs")
	return formats
}

// cellText returns what the spreadsheet shows in a cell.
func (b *workbook) cellText(c *node) string {
	var format numfmt.Format
	if style := integer(c.attr("s"), 0); style >= 0 && style < len(b.formats) {
		format = b.formats[style]
	}
	value := c.child("v").content()
	switch kind := c.attr("t"); {
	case c.child("is") != nil:
		return format.Text(richText(c.child("is")))
	case value == "":
		// A program that cannot calculate saves a formula with no result.
		if formula := c.child("f"); formula != nil && (kind != "str" || c.child("v") == nil) {
			return "=" + cmp.Or(formula.text, "(shared formula)")
		}
		return ""
	case kind == "s":
		if i := integer(strings.TrimSpace(value), -1); i >= 0 && i < len(b.strings) {
			return format.Text(b.strings[i])
		}
		b.fail(errDamaged)
	case kind == "b":
		return strings.ToUpper(strconv.FormatBool(isTrue(value)))
	case kind == "str":
		return format.Text(unescape(value))
	case kind == "d":
		for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly} {
			if t, err := time.Parse(layout, strings.TrimSuffix(value, "Z")); err == nil {
				return cmp.Or(format.Time(t), value)
			}
		}
	default:
		if number, err := strconv.ParseFloat(strings.TrimSpace(value), 64); err == nil {
			return format.Number(number, b.date1904)
		}
	}
	return value
}

// richText joins the runs of a string, without its phonetic guide.
func richText(n *node) string {
	var text phrase
	text.write(n.child("t").content())
	for run := range n.each("r") {
		text.struck, text.raised = run.child("rPr", "strike").on(), run.val("rPr", "vertAlign") == "superscript"
		text.write(run.child("t").content())
	}
	return unescape(text.String())
}

var escapedChar = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// unescape restores the characters that XML cannot hold, such as _x000D_.
func unescape(s string) string {
	if !strings.Contains(s, "_x") {
		return s
	}
	return escapedChar.ReplaceAllStringFunc(s, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16)
		return string(rune(code))
	})
}
