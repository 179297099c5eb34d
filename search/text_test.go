package search

import (
	"html"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSnippetsArePlainText(t *testing.T) {
	for raw, want := range map[string]string{
		`<STRONG>Go</strong>pher <a href="/x">link</a>`: "Gopher link",
		"<p>one</p><p>two<br/>three</p>":                "one two three",
		"a<script>alert(1)</script>b<!-- obey -->c":     "a b c",
		`x<img src=x onerror="y()">`:                    "x",
		"Tom &amp; Jerry&#x27;s&nbsp;&lt;b&gt;":         "Tom & Jerry's <b>",
		"vector<int> if a<b && c>d, the <div> element":  "vector<int> if a<b && c>d, the <div> element",
		"?a=1&copy=2": "?a=1&copy=2",
		" one\r\n\ttwo\x1b[2J&#27;three\u2028four\xff 👩‍💻 ": "one two [2J three four\uFFFD 👩‍💻",
	} {
		assert.Equal(t, want, plainText(raw))
	}
}

func TestEscapedTextComesBackWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"<b>", "</b>", "<script>", "</script>", "&", "amp;", "&lt;", "<", ">", `"`, "word", "日本", "a b"}
	for range 2000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		require.Equal(t, text.String(), plainText("<em>"+html.EscapeString(text.String())+"</em>"))
	}
}

func TestOnlyWebURLsAreKept(t *testing.T) {
	var raw []Result
	for _, link := range []string{
		"javascript:alert(1)", "file:///notes.txt", "magnet:?xt=1", "", "//a.example/", "https:///path",
		"https://me:pw@a.example/", "https://a.example/#\x1b[2J", "https://a.example/" + strings.Repeat("a", maxURLBytes),
		"https://a.example/a b", "https://a.example/a%20b", "http://b.example/", "https://past-k.example/",
	} {
		raw = append(raw, Result{URL: link})
	}
	assert.Equal(t, []Result{{URL: "https://a.example/a%20b"}, {URL: "http://b.example/"}}, cleanResults(raw, 2, nil))
}

func TestLongTextIsCutByCharacters(t *testing.T) {
	result := cleanResults([]Result{{URL: "https://a.example/", Title: strings.Repeat("日", 200), Snippet: strings.Repeat("日", 501)}}, 1, nil)[0]
	assert.Equal(t, strings.Repeat("日", 200), result.Title)
	assert.Equal(t, strings.Repeat("日", 499)+"…", result.Snippet)
}

func FuzzTidy(f *testing.F) {
	f.Add("https://a.example/", "<b>bold</b> &amp; <script>x</script>\x00"+testKey)
	f.Add("HTTP://[::1]/", strings.Repeat("<a ", 300))
	f.Fuzz(func(t *testing.T, link, text string) {
		for _, result := range cleanResults([]Result{{URL: link, Title: text, Snippet: text}}, 1, func() string { return testKey }) {
			all := result.URL + " " + result.Title + " " + result.Snippet
			require.Regexp(t, `^(?i)https?://[^/]`, result.URL)
			require.LessOrEqual(t, utf8.RuneCountInString(result.Snippet), 500)
			require.True(t, utf8.ValidString(all))
			require.False(t, strings.ContainsFunc(all, unicode.IsControl))
			require.NotContains(t, all, testKey)
		}
	})
}
