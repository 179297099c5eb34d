package pagetext

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"
)

// maxGrowth is how many times larger than a page its text can be, links aside.
const maxGrowth = 16

// hostilePages returns pages of about size bytes that each end in "needle".
func hostilePages(size int) map[string]string {
	fill := func(unit string) string { return strings.Repeat(unit, size/2/len(unit)) }
	numbered := func(format string) string {
		var page strings.Builder
		for i := 0; page.Len() < size/2; i++ {
			fmt.Fprintf(&page, format, i)
		}
		return page.String()
	}
	pages := map[string]string{
		"nested blocks":    fill("<div>") + fill("<div>a"),
		"nested lists":     fill("<ol><li>a") + fill("<li>a"),
		"nested quotes":    fill("<blockquote>") + fill("<p>a"),
		"nested tables":    fill("<table><td><a href=#>") + fill("<b> "),
		"indented code":    strings.Repeat("<blockquote>", 100) + "<pre>" + fill("a\n") + fill("`"),
		"blank code lines": strings.Repeat("<blockquote>", 100) + "<pre>a" + fill("\n") + fill("\n"),
		"stray end tags":   fill("<span>") + fill("</i></li>"),
		"reopened tags":    "<p>" + numbered("<b id=%d>") + fill("<p>a"),
		"distinct tags":    numbered("<x%d>") + numbered("</y%d>"),
		"many attributes":  "<p " + numbered("a%d ") + ">" + fill("<p a>"),
		"spans":            "<table>" + fill("<td colspan=99999 rowspan=99999>a") + fill("<tr><td>a"),
		"long base":        "<base href=/" + strings.Repeat("a", maxLinkBytes-100) + "/>" + fill("<a href=a>a") + fill("<a href=..>a"),
		"huge base":        "<base href=/" + fill("a") + "/>" + fill("<a href=a>a"),
		"escapes":          fill("&#") + fill("[`"),
	}
	for name := range pages {
		pages[name] += " needle"
	}
	return pages
}

func TestHostilePagesStayInProportion(t *testing.T) {
	const maxAllocatedPerByte = 200
	for name, page := range hostilePages(256 << 10) {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got := readHTML(page, false).Text
			runtime.ReadMemStats(&after)
			assert.True(t, strings.Contains(got, "needle"), "the end of the page is lost")
			assert.Less(t, len(got), maxGrowth*len(page))
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(maxAllocatedPerByte*len(page)))
		})
	}
}

func TestTextSurvivesTheTreeLimits(t *testing.T) {
	const rest = "<p>a</p><p hidden>secret</p><script>secret</script><p>b</p>"
	deep := strings.Repeat("<div>", 2*maxOpen) + rest
	_, err := html.Parse(strings.NewReader(deep))
	require.Error(t, err, "html.Parse gives up on this page")
	assert.Equal(t, "a\nb", readHTML(deep, false).Text)
	assert.Equal(t, "a\nb", readHTML(strings.Repeat("<hr>", maxNodes)+rest, false).Text)
}

func TestATablePastTheLimitKeepsItsRowsInOrder(t *testing.T) {
	const rows = 3
	page := strings.Repeat("<hr>", maxNodes-4*rows) + "<table>"
	for i := range 2 * rows {
		page += fmt.Sprintf("<tr><td>a%d</td><td></td><td>b%[1]d</td></tr>", i)
	}
	assert.Regexp(t, `(?s)a0 \| \| b0.*a1.*a2.*a3.*\n.{0,3}a4 \| \| b4\n.{0,3}a5 \| \| b5$`, readHTML(page, false).Text)
}

func TestTextIsCutAtItsLimit(t *testing.T) {
	got := readHTML(strings.Repeat("<blockquote>", 9)+"<pre>a"+strings.Repeat("\n", maxTextBytes/10)+"b</pre>c", false).Text
	assert.InDelta(t, maxTextBytes, len(got), 100)
	assert.True(t, strings.HasSuffix(got, cutNotice))
}

// tagSoup returns a random page made of the pieces that interact.
func tagSoup(random *rand.Rand) string {
	tags := strings.Fields("p div ul ol li blockquote pre code table tr td th h1 s sup b br nav main math template")
	pieces := strings.Split("<a href=/a>,<a href=javascript:a>,</a>,<ol start=7>,<td colspan=3>,<img alt='[a](b)'>,"+
		"&lt;,&lt;b>,[,],(a),[a]: b,!,`,```,~,~~~,\\,|,#,-,1,.,*,_,>,a,a, ,\n,\n\n,\t,&#13;,\x1b,é", ",")
	var page strings.Builder
	for range random.IntN(40) {
		switch tag := tags[random.IntN(len(tags))]; random.IntN(6) {
		case 0, 1:
			page.WriteString("<" + tag + ">")
		case 2:
			page.WriteString("</" + tag + ">")
		default:
			page.WriteString(pieces[random.IntN(len(pieces))])
		}
	}
	return page.String()
}

// liveMarkup returns what a Markdown renderer would make active in the text,
// other than web and mail links.
func liveMarkup(markdown string) (found []string) {
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
	_ = ast.Walk(parser.Parse(text.NewReader([]byte(markdown))), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		live := false
		switch n := n.(type) {
		case *ast.RawHTML, *ast.HTMLBlock, *ast.Image:
			live = true
		case *ast.AutoLink:
			live = n.AutoLinkType != ast.AutoLinkEmail
		case *ast.Link:
			scheme, _, _ := strings.Cut(string(n.Destination), ":")
			live = !slices.Contains([]string{"http", "https", "mailto"}, scheme)
		}
		if live && entering {
			found = append(found, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return found
}

func checkInvariants(t *testing.T, body []byte, contentType string, full bool) {
	t.Helper()
	original := bytes.Clone(body)
	page := Read(body, Options{ContentType: contentType, URL: "https://site.example/", Full: full})
	require.Equal(t, original, body)
	require.True(t, utf8.ValidString(page.Title) && utf8.ValidString(page.Text), "%q", body)
	require.LessOrEqual(t, len(page.Text), maxGrowth*len(body)+linkAllowance)
	if contentType == "text/html" {
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		require.False(t, strings.ContainsFunc(page.Title+page.Text, isControl), "%q", body)
		require.Empty(t, liveMarkup(page.Text), "%q gave %q", body, page.Text)
	}
}

func TestTagSoupGivesInertMarkdown(t *testing.T) {
	require.Equal(t, []string{"RawHTML", "Image", "Link"}, liveMarkup("a <b> ![a](b) [a](javascript:a) [a](https://a)"))
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20_000 {
		checkInvariants(t, []byte(tagSoup(random)), "text/html", i%2 == 0)
	}
}

func FuzzRead(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		f.Add([]byte(tagSoup(random)), "text/html", false)
	}
	f.Add([]byte("\xff\xfe<\x00p\x00>\x00"), "", true)
	f.Add([]byte("<meta charset=shift_jis><title>\x93\xfa\x96"), "text/html", true)
	f.Add([]byte("\xd6\xd0"), "text/plain; charset=gbk", false)
	f.Fuzz(checkInvariants)
}

// BenchmarkHostile reports how the time per byte changes when a hostile page
// grows from 1 MiB to 10 MiB: 1 is linear, 10 is quadratic.
func BenchmarkHostile(b *testing.B) {
	small, large := hostilePages(1<<20), hostilePages(10<<20)
	for _, name := range slices.Sorted(maps.Keys(large)) {
		b.Run(name, func(b *testing.B) {
			var smallTime, largeTime float64
			for b.Loop() {
				smallTime += seconds(func() { readHTML(small[name], false) })
				largeTime += seconds(func() { readHTML(large[name], false) })
			}
			b.ReportMetric(largeTime/float64(b.N), "s/10MiB")
			b.ReportMetric(largeTime/smallTime/10, "x-per-byte")
		})
	}
}
