package text_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/util"

	"github.com/toolloop/toolloop/internal/text"
)

func render(t *testing.T, markdown string) string {
	t.Helper()
	var html bytes.Buffer
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &html))
	return html.String()
}

func escaped(s string) string { return string(util.EscapeHTML([]byte(s))) }

func TestCodeBlockHoldsAnyText(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	naiveBreaks := 0
	for range 1500 {
		s := hostile(rng)
		shown := text.Visible(s)
		if shown != "" && !strings.HasSuffix(shown, "\n") {
			shown += "\n"
		}
		html := render(t, "before\n"+text.CodeBlock(hostile(rng), s)+"after")
		assert.Regexp(t, `^<p>before</p>\n<pre><code( class="language-[\w+#-]+")?>`, html)
		_, content, _ := strings.Cut(strings.TrimPrefix(html, "<p>before</p>\n<pre>"), ">")
		want := escaped(shown) + "</code></pre>\n<p>after</p>\n"
		require.Equal(t, want, content, "%q", s)

		if !strings.HasSuffix(render(t, "```\n"+shown+"```\nafter"), want) {
			naiveBreaks++
		}
	}
	assert.Positive(t, naiveBreaks, "the inputs must be able to break a plain fence")
}

func TestCodeSpanHoldsAnyText(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	oneLine := strings.NewReplacer("\n", "<U+000A>", "\t", "<U+0009>")
	naiveBreaks := 0
	for range 1500 {
		s := hostile(rng)
		if s == "" {
			continue
		}
		shown := oneLine.Replace(text.Visible(s))
		span, want := text.CodeSpan(s), "<code>"+escaped(shown)+"</code>"
		require.Equal(t, "<p>"+want+" and "+want+"</p>\n", render(t, span+" and "+span), "%q", s)
		require.Equal(t, "<ul>\n<li>!"+want+"(x)</li>\n</ul>\n", render(t, "- !"+span+"(x)"), "%q", s)

		if strings.Contains(render(t, "`"+shown+"`"), "<img") {
			naiveBreaks++
		}
	}
	assert.Positive(t, naiveBreaks, "the inputs must be able to load an image from a plain span")
}

func TestMarkdownStaysPlainForPlainText(t *testing.T) {
	assert.Equal(t, "```c++\nf();\n```\n", text.CodeBlock("c++", "f();"))
	assert.Equal(t, "`f()`", text.CodeSpan("f()"))
	assert.Equal(t, "<p><code> </code></p>\n", render(t, text.CodeSpan("")))
}
