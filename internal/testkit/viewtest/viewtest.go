// Package viewtest checks that text stays text in Markdown.
package viewtest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gomarkdown/markdown"
	"github.com/gomarkdown/markdown/parser"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"golang.org/x/net/html"
)

// Mark is in all hostile text, and in no word of ours.
const Mark = "HOSTILE"

// Hostile returns text that tries to leave a code block or span.
func Hostile(random *rand.Rand) string {
	pieces := []string{
		"`", "``", "```", "````", "\n```\n", "\n~~~\n", "\n", "\n\n", "\r", " ", "    ", "\t", "\\", "\x00", "\u202e", "\u2028", "é",
		"[" + Mark + "](http://127.0.0.1/)", "![" + Mark + "](http://127.0.0.1/)", "http://127.0.0.1/" + Mark, "[a]: /" + Mark,
		"<img src=" + Mark + ">", "<div>", "</code></pre>", "<!--", "&lt;", "# ", "> ", "- ", ": ", "|", "\n|-|-|\n", "\n---\n", "**", "_", "$", "$$", "{", "}",
	}
	var out strings.Builder
	for half := range 2 {
		for range random.IntN(6) {
			out.WriteString(pieces[random.IntN(len(pieces))])
		}
		if half == 0 {
			out.WriteString(Mark)
		}
	}
	return out.String()
}

// Page is rendered Markdown.
type Page struct {
	// Prose is all text outside code.
	Prose         string
	Spans, Blocks []string
	// Foreign lists the elements that our Markdown never makes, such as links.
	Foreign []string
}

// Render reads Markdown as GitHub would, and as the Temporal Web UI does, whose
// parser departs from CommonMark.
func Render(tb testing.TB, source string) map[string]Page {
	tb.Helper()
	var commonMark bytes.Buffer
	require.NoError(tb, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(source), &commonMark))
	webUI := markdown.ToHTML([]byte(source), parser.NewWithExtensions(parser.CommonExtensions|parser.AutoHeadingIDs), nil)
	return map[string]Page{"CommonMark": Read(tb, commonMark.String()), "Web UI": Read(tb, string(webUI))}
}

// Read takes apart the HTML that Markdown became.
func Read(tb testing.TB, rendered string) Page {
	tb.Helper()
	document, err := html.Parse(strings.NewReader("<body>" + rendered))
	require.NoError(tb, err)
	var page Page
	for node := range document.Descendants() {
		switch {
		case node.Type == html.TextNode && node.Parent.Data != "code":
			page.Prose += node.Data
		case node.Type == html.TextNode && node.Parent.Parent.Data == "pre":
			page.Blocks = append(page.Blocks, node.Data)
		case node.Type == html.TextNode:
			page.Spans = append(page.Spans, node.Data)
		case !slices.Contains([]string{"html", "head", "body", "p", "h3", "strong", "pre", "code"}, node.Data):
			page.Foreign = append(page.Foreign, node.Data)
		}
	}
	return page
}

// Escaped reports whether any hostile text is outside code.
func (p Page) Escaped() bool { return len(p.Foreign) > 0 || strings.Contains(p.Prose, Mark) }
