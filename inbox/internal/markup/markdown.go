package markup

import (
	"bytes"
	"fmt"
	"html/template"
	"net/url"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/toolloop/toolloop/internal/text"
)

// Markdown past these limits is shown as plain text, since a little of it can ask for a lot of work.
const (
	maxMarkdownBytes = 64 << 10
	maxTableCells    = 100_000
	maxNesting       = 200
	maxLinks         = 1000
	maxAddressBytes  = 2 << 10
)

var markdown = goldmark.New(
	goldmark.WithExtensions(extension.Strikethrough, extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))),
)

// Markdown renders source. HTML in it is shown as text, an image is not loaded,
// and a link is its address, written out.
func Markdown(source string) template.HTML {
	var out bytes.Buffer
	if isCostly(source) || markdown.Convert([]byte(source), &out) != nil {
		return `<p class="plain">` + Text(source) + "</p>"
	}
	return template.HTML(reveal(out.String()))
}

func isCostly(source string) bool {
	lines, columns, nesting := 0, 0, 0
	for line := range strings.Lines(source) {
		lines++
		columns = max(columns, strings.Count(line, "|"))
		nesting = max(nesting, len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789")))
	}
	return len(source) > maxMarkdownBytes || lines*columns > maxTableCells || nesting > maxNesting || strings.Count(source, "]") > maxLinks
}

// inert replaces goldmark's rendering of each node that could load, run or disguise something.
type inert struct{}

func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{
		ast.KindLink, ast.KindImage, ast.KindAutoLink, ast.KindRawHTML, ast.KindHTMLBlock, ast.KindCodeBlock, ast.KindFencedCodeBlock, ast.KindHeading,
	} {
		r.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			part := closing(node)
			if entering {
				part = opening(node, source)
			}
			_, err := w.WriteString(part)
			return ast.WalkContinue, err
		})
	}
}

func opening(node ast.Node, source []byte) string {
	switch n := node.(type) {
	case *ast.Image:
		return "Image: "
	case *ast.AutoLink:
		return link(n.URL(source))
	case *ast.RawHTML:
		return escape(string(n.Segments.Value(source)))
	case *ast.HTMLBlock:
		block := string(n.Lines().Value(source))
		if n.HasClosure() {
			block += string(n.ClosureLine.Value(source))
		}
		return string(Code("", block))
	case *ast.CodeBlock:
		return string(Code("", string(n.Lines().Value(source))))
	case *ast.FencedCodeBlock:
		return string(Code(string(n.Language(source)), string(n.Lines().Value(source))))
	case *ast.Heading:
		return fmt.Sprintf("<h%d>", level(n))
	}
	return ""
}

func closing(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Link:
		return " (" + link(n.Destination) + ")"
	case *ast.Image:
		return " (" + link(n.Destination) + ")"
	case *ast.Heading:
		return fmt.Sprintf("</h%d>", level(n))
	}
	return ""
}

// level keeps a heading beneath those of the page.
func level(h *ast.Heading) int { return min(h.Level+2, 6) }

// link leaves as text what is not a plain web address, such as one with a user name that poses as the host.
func link(destination []byte) string {
	if len(destination) > maxAddressBytes {
		return escape(text.Clip(string(destination[:maxAddressBytes]), 100)) + "…"
	}
	address := string(util.URLEscape(destination, true))
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || text.Visible(address) != address {
		return escape(address)
	}
	return fmt.Sprintf(`<a href="%s" rel="noreferrer nofollow">%[1]s</a>`, escape(address))
}
