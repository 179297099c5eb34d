package pagetext

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRefresh(t *testing.T) {
	const next = "https://site.example/a/next"
	meta := func(content string) string { return `<meta http-equiv=Refresh content="` + content + `">` }
	story := paragraphs("story", 12)
	for page, want := range map[string]string{
		meta("0;url=next"):                                        next,
		meta("0.5, URL = 'next#top'"):                             next,
		meta("5; next") + "<p>We have moved.":                     next,
		meta("0;url=next") + story:                                next,
		"<noscript>" + meta("0;url=next") + "</noscript>":         next,
		"<base href=/b/>" + meta("0;url=next"):                    "https://site.example/b/next",
		meta("0"):                                                 "",
		meta("0;url=page"):                                        "",
		meta("900;url=logout") + story:                            "",
		"<noscript>" + meta("0;url=nojs") + "</noscript>" + story: "",
		"<!--" + meta("0;url=next") + "-->":                       "",
	} {
		assert.Equal(t, want, Read([]byte(page), Options{ContentType: "text/html", URL: "https://site.example/a/page"}).Refresh, "%.100s", page)
	}
}
