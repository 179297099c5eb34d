package markup

import (
	"html/template"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/toolloop/toolloop/internal/text"
)

func parse(t *testing.T, markup template.HTML) *html.Node {
	document, err := html.Parse(strings.NewReader(string(markup)))
	require.NoError(t, err)
	return document
}

func textOf(node *html.Node) (all string) {
	for n := range node.Descendants() {
		if n.Type == html.TextNode {
			all += n.Data
		}
	}
	return all
}

func hostile(random *rand.Rand) (s string) {
	pieces := []string{
		"<script>", "</code>", "<img src=x>", "<!--", "![a](", "[a](", ")", "[a]", "[a]: ", "javascript:x", "http://a.example/", "https://b@c.example", "<", ">",
		`"`, "'", `"""`, "`", "```", "python", "#", "# ", "$(", `\`, "\n", "\n\nx", "\r", "\x00", "\xff", "\u202e", "&#x202e;", "&quot;", " ", "*", "|a|\n|-:|\n", "é",
	}
	for range random.IntN(14) {
		s += pieces[random.IntN(len(pieces))]
	}
	return s
}

func TestTextMarksOnlyWhatIsInvisible(t *testing.T) {
	assert.EqualValues(t, "&lt;b&gt;<mark>&lt;U+202E&gt;</mark>&lt;U+202E&gt;<mark>&lt;0xFF&gt;</mark>", Text("<b>\u202e<U+202E>\xff"))
}

func TestCodeShowsAllOfItsSource(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		source := hostile(random)
		for _, language := range []string{"python", "bash", "json", "diff", "mermaid"} {
			if shown := textOf(parse(t, Code(language, source))); !strings.Contains(shown, "blank lines") {
				require.Equal(t, text.Visible(source), shown, language)
			}
		}
	}
}

func TestCodeCountsWhatWouldPushItOutOfSight(t *testing.T) {
	for _, language := range []string{"python", "bash", ""} {
		shown := Code(language, "a"+strings.Repeat(" ", 900)+"b"+strings.Repeat("\n \t", 100)+"c")
		assert.Equal(t, "a900 spaces or tabsb\n99 blank lines\n \tc", textOf(parse(t, shown)), language)
		assert.Contains(t, shown, `data-line="101"`)
	}
}

func TestMarkdown(t *testing.T) {
	const link = `<a href="http://a.example/" rel="noreferrer nofollow">http://a.example/</a>`
	for source, want := range map[string]string{
		"# Title":                             "<h3>Title</h3>",
		"**a** <b>":                           "<strong>a</strong> &lt;b&gt;",
		"[bank.example](http://a.example/)":   "bank.example (" + link + ")",
		"![chart](http://a.example/)":         "Image: chart (" + link + ")",
		"[a](javascript:x)":                   "a (javascript:x)",
		"[a](/logout)":                        "a (/logout)",
		"[a](http://bank.example@a.example/)": "a (http://bank.example@a.example/)",
		"&#x202e;":                            "<mark>&lt;U+202E&gt;</mark>",
		"```python\nimport a\n```":            `<span class="keyword">import</span>`,
		strings.Repeat(">", 300):              `<p class="plain">&gt;&gt;`,
		strings.Repeat("|a", 400) + "\n" + strings.Repeat("|-", 400) + strings.Repeat("\na", 400): `<p class="plain">|a|a`,
	} {
		assert.Contains(t, Markdown(source), want)
	}
}

func TestMarkdownLoadsRunsAndDisguisesNothing(t *testing.T) {
	elements := strings.Fields("html head body p a em strong del code pre span mark blockquote ul ol li hr br h3 h4 h5 h6 table thead tbody tr th td")
	random, links := rand.New(rand.NewPCG(3, 4)), 0
	for range 5000 {
		source := hostile(random) + "[a" + hostile(random) + "](http://a.example/)" + hostile(random)
		document := parse(t, Markdown(source))
		require.Equal(t, text.Visible(textOf(document)), textOf(document), "%q", source)
		for n := range document.Descendants() {
			if n.Type == html.ElementNode {
				require.Contains(t, elements, n.Data, "%q", source)
			}
			for _, a := range n.Attr {
				require.Contains(t, []string{"href", "rel", "class", "data-line", "align", "start"}, a.Key, "%q", source)
				if a.Key == "href" {
					links++
					require.Regexp(t, `^https?://[ -~]+$`, a.Val)
					require.Equal(t, a.Val, textOf(n))
				}
			}
		}
	}
	assert.Greater(t, links, 100)
}
