package pagetext

import (
	"bytes"
	"flag"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/stretchr/testify/require"
)

var pagesFolder = flag.String("pages", "", "folder of .html files to benchmark in place of generated pages")

// BenchmarkRead reports how many times faster than go-readability Read turns
// the same pages into text.
func BenchmarkRead(b *testing.B) {
	address := &url.URL{Scheme: "https", Host: "site.example", Path: "/page"}
	pages := benchmarkPages(b)
	var ours, theirs, megabytes float64
	for b.Loop() {
		ours += seconds(func() {
			for _, page := range pages {
				Read(page, Options{ContentType: "text/html", URL: address.String()})
				megabytes += float64(len(page)) / 1e6
			}
		})
		theirs += seconds(func() {
			for _, page := range pages {
				// A page in which it finds no article still counts as read.
				if article, err := readability.FromReader(bytes.NewReader(page), address); err == nil && article.Node != nil {
					require.NoError(b, article.RenderText(&strings.Builder{}))
				}
			}
		})
	}
	b.ReportMetric(megabytes/ours, "MB/s")
	b.ReportMetric(megabytes/theirs, "readability-MB/s")
	b.ReportMetric(theirs/ours, "x-readability")
}

// seconds times work, without the cost of earlier work's garbage.
func seconds(work func()) float64 {
	runtime.GC()
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func benchmarkPages(b *testing.B) (pages [][]byte) {
	if *pagesFolder == "" {
		for sections := 1; sections <= 40; sections++ {
			pages = append(pages, generatedPage(sections))
		}
		return pages
	}
	paths, err := filepath.Glob(filepath.Join(*pagesFolder, "*.html"))
	require.NoError(b, err)
	require.NotEmpty(b, paths, "no .html files in %s", *pagesFolder)
	for _, path := range paths {
		page, err := os.ReadFile(path)
		require.NoError(b, err)
		pages = append(pages, page)
	}
	return pages
}

func generatedPage(sections int) []byte {
	section := `<section class="block block-text"><h2>Heading</h2>` + paragraphs("story", 6) + linkList("more", 3) +
		"<pre>for {\n\twork()\n}</pre><table>" + strings.Repeat("<tr><td>name<td>42", 5) + "</table></section>"
	return []byte("<!doctype html><meta charset=utf-8><title>Page</title>" +
		"<style>" + strings.Repeat(".a{color:red}", 2000) + "</style>" +
		"<script>" + strings.Repeat("track(1);", 4000) + "</script>" +
		"<nav>" + linkList("sections", 150) + "</nav>" +
		"<article><h1>Page</h1>" + strings.Repeat(section, sections) + "</article>" +
		`<div class="sidebar">` + linkList("others", 30) + "</div><footer>" + linkList("us", 50) + "</footer>")
}
