package pagetext

import (
	"fmt"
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

func TestANameNeverRemovesPartOfRunningText(t *testing.T) {
	story := paragraphs("story", 12)
	for _, name := range []string{"class=popup", "id=share", "class=ad", "class=comment", "class=hide", "class=sr-only", "class=author"} {
		for _, sentence := range []string{
			"<p>The bridge is <a %s href=/a>not</a> safe.</p>",
			"<div>The bridge <b>is <span %s>not</span></b> safe.</div>",
			"<div>The bridge is <div %s>not</div> safe.</div>",
			"<h2>The bridge is <em %s>not</em> safe.</h2>",
			"<ul><li>The bridge is <button %s>not</button> safe.</ul>",
			"<p>The bridge is <span %s aria-hidden=true>not</span> safe.</p>",
		} {
			page := "<article><h1>News</h1>" + story + fmt.Sprintf(sentence, name) + story + "</article>"
			assert.Regexp(t, `The bridge is\s\[?not\S*\ssafe`, readHTML(page, false).Text, "%s in %s", name, sentence)
		}
	}
	for _, part := range []string{
		"<table><tr><th>Firm<th class=share>wanted<tr><td>Acme<td class=share>wanted</table>",
		"<table><tr><td>Print<td>3<tr class=social><td>wanted<td>4</table>",
		"<ul><li>Health<li class=social>wanted</ul>",
		"<p id=cookies>wanted</p>",
		"<h2 class=social>wanted</h2>",
		"<div class=related>" + paragraphs("wanted", 1) + "</div>",
	} {
		assert.Equal(t, strings.Count(part, "wanted"), strings.Count(readHTML(story+part+story, false).Text, "wanted"), part)
	}
	assert.Equal(t, "so x holds", readHTML("<p>so <span><math>x</math><span aria-hidden=true>x</span></span> holds", false).Text)
}

func TestAnArticleInADialogStays(t *testing.T) {
	for _, wrapper := range []string{"id=view-modal", "class=popup", "role=dialog class=modal"} {
		for _, title := range []string{"<h1>Title</h1>", "<h2>Title</h2>", ""} {
			for _, feed := range []string{"div", "main"} {
				dialog := "<div " + wrapper + "><article>" + title + paragraphs("wanted", 3) + "</article></div>"
				others := "<" + feed + "><h1>Feed</h1>" + strings.Repeat("<div>"+paragraphs("feed", 2)+"</div>", 20) + "</" + feed + ">"
				for _, page := range []string{dialog + others, others + dialog} {
					assert.Equal(t, 3, strings.Count(readHTML(page, false).Text, "wanted"), "%s, %q, %s", wrapper, title, feed)
				}
			}
		}
	}
}

func TestListsOfSourcesStay(t *testing.T) {
	body, links := "<h1>Title</h1><div>"+paragraphs("story", 30)+"</div>", linkList("wanted", 4)
	for _, sources := range []string{
		"<h2>Sources</h2>" + links,
		"<h2>Where the figures come from</h2>" + links,
		"<p><b>References:</b></p>" + links,
		"<section><h2>Quellen</h2>" + links + "</section>",
		"<aside class=related><h2>Sources</h2>" + links + "</aside>",
		"<footer><h2>Sources</h2>" + links + "</footer>",
		"<h2>About the author</h2><p>Ann writes.</p><h3>Sources</h3>" + links,
	} {
		for _, page := range []string{"<article>" + body + sources + "</article>", "<article>" + body + "</article>" + sources} {
			assert.Equal(t, 4, strings.Count(readHTML(page, false).Text, "wanted"), sources)
		}
	}
}

func TestWhatFollowsAnArticleGoes(t *testing.T) {
	const declared = `<meta property=article:published_time content=2020-01-01>`
	story := "<h1>Headline</h1><p class=author>By Ann</p>" + paragraphs("story", 30)
	teaser := "<div><h3><a href=/a>Furniture</a></h3>" + paragraphs("furniture", 2) + "</div>"
	for name, page := range map[string]string{
		"author's box":     story + "<div class=author-box>" + paragraphs("furniture", 2) + "</div>",
		"author's section": story + "<h2>About the author</h2>" + paragraphs("furniture", 2),
		"teasers":          story + "<div><h2>Read this next</h2>" + strings.Repeat(teaser, 5) + "</div>",
		"offer":            "<article>" + story + "</article><div>" + paragraphs("furniture", 2) + "</div>",
		"many comments":    declared + story + "<div id=comments>" + paragraphs("furniture", 40) + "</div>",
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, readHTML(story, true).Text, readHTML(page, false).Text)
			assert.Contains(t, readHTML(page, true).Text, "furniture")
		})
	}
	ranking := story + "<table><tr><td><div>Popular</div><td><a href=/a>The most wanted of all</a></table>"
	assert.Contains(t, readHTML(ranking, false).Text, "wanted")
	goesOn := story + "<h3>Related</h3>" + linkList("furniture", 2) + paragraphs("wanted", 2)
	assert.Equal(t, 2, strings.Count(readHTML(goesOn, false).Text, "wanted"))
}
