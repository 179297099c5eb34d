package pagetext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func paragraphs(word string, count int) string {
	return strings.Repeat("<p>This "+word+" sentence is long enough to be taken for the prose of a real page.</p>", count)
}

func linkList(word string, count int) string {
	return "<ul>" + strings.Repeat("<li><a href=/a>A page on "+word+"</a>", count) + "</ul>"
}

func TestFurnitureGoesUnlessFull(t *testing.T) {
	story := "<h1>Headline</h1>" + paragraphs("story", 20)
	article := "<div>" + story + "</div>"
	teaser := "<div><h3><a href=/a>Another furniture page</a></h3>" + paragraphs("teaser", 1) + "</div>"
	for name, page := range map[string]string{
		"landmarks":     "<nav>furniture</nav>" + story + "<footer>" + paragraphs("furniture", 3) + "</footer>",
		"role":          story + "<div role=dialog>furniture</div>",
		"class":         story + `<div class="x cookieBanner">furniture</div>`,
		"id":            story + "<div id=left_sidebar>furniture</div>",
		"button":        story + "<button>furniture</button>",
		"image":         story + "<img alt=furniture>",
		"outside main":  "<main>" + story + "</main><div>" + paragraphs("furniture", 3) + "</div>",
		"comments":      story + "<div id=comments>" + paragraphs("furniture", 3) + "</div>",
		"unnamed links": article + linkList("furniture", 10),
		"teasers":       article + "<div>" + strings.Repeat(teaser, 4) + "</div>",
		"before title":  "<div>furniture</div>" + article,
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, readHTML(story, true).Text, readHTML(page, false).Text)
			assert.Contains(t, readHTML(page, true).Text, "furniture")
		})
	}
}

func TestContentThatResemblesFurnitureStays(t *testing.T) {
	story := paragraphs("story", 12)
	for name, page := range map[string]string{
		"wrapper with a furniture name": "<div class=sidebar-layout>" + paragraphs("wanted", 5) + "</div><p>end",
		"page in a form":                "<form>" + paragraphs("wanted", 5) + "</form><p>end",
		"many small misnamed parts":     "<h1>Lunch</h1>" + strings.Repeat("<div class=menu-item>"+paragraphs("wanted", 1)+"</div>", 9),
		"nothing but navigation":        "<nav>" + linkList("wanted", 3) + "</nav>",
		"index":                         "<div>" + story + "</div>" + linkList("wanted", 200),
		"listing above a note":          "<h1>Shop</h1>" + linkList("wanted", 70) + "<div>" + story + "</div>",
		"short page under a dialog":     "<main>" + paragraphs("wanted", 1) + "</main><div role=dialog>" + story + "</div>",
		"links in an article":           "<div>" + story + linkList("wanted", 5) + "</div>",
		"discussion":                    story + strings.Repeat("<div class=comment>"+paragraphs("wanted", 2)+"</div>", 6),
		"title outside main":            "<header><h1>wanted</h1></header><main>" + story + "</main>",
		"main in the wrong place":       "<main>Welcome</main><div>" + paragraphs("wanted", 5) + "</div>",
		"section about cookies":         story + "<section id=cookies><h2 id=cookies-1>wanted</h2></section>",
		"callout":                       story + "<aside class=warning>wanted</aside>",
		"state class":                   story + `<div class="has-sidebar tag-social">wanted</div>`,
		"question on a button":          story + "<button>Is this the wanted question?</button>",
		"code with a toolbar":           story + "<div class=code-toolbar><pre>wanted</pre></div>",
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, strings.Count(page, "wanted"), strings.Count(readHTML(page, false).Text, "wanted"))
		})
	}
}
