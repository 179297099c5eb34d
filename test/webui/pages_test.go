package webui

import (
	"fmt"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/browsertest"
	"github.com/toolloop/toolloop/internal/testkit/viewtest"
)

// This file holds all that the tests know of the Web UI's markup.

type browser struct{ browsertest.Browser }

// documents is the page and the frames in which it shows Markdown.
const documents = `[document, ...[...document.querySelectorAll("iframe")].map(f => f.contentDocument)]`

// click takes the first match that is visible: the page also holds its narrow layout.
func (b browser) click(xpath string, args ...any) {
	b.T.Helper()
	element := fmt.Sprintf(`(found => Array.from({length: found.snapshotLength}, (_, i) => found.snapshotItem(i)).find(e => e.checkVisibility({visibilityProperty: true})))(
		document.evaluate(%q, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE))`, fmt.Sprintf(xpath, args...))
	browsertest.Await[bool](b.Browser, `(e => e && !e.disabled && (e.click(), e.focus(), true))(%s)`, element)
}

func (b browser) awaitText(text string) {
	b.T.Helper()
	browsertest.Await[bool](b.Browser, `%s.some(d => d.body?.innerText.includes(%q))`, documents, text)
}

// awaitStatus reads the badge in front of the run's id.
func (b browser) awaitStatus(status string) {
	b.T.Helper()
	browsertest.Await[bool](b.Browser, `document.querySelector("main").innerText.split(document.querySelector("main h1").innerText.trim())[0].toLowerCase().includes(%q)`, status)
}

// list returns the text of the links in a list of runs.
func (b browser) list(url string) []string {
	b.T.Helper()
	b.Do(chromedp.Navigate(url))
	return browsertest.Await[[]string](b.Browser, `document.querySelector("td a") && [...document.querySelectorAll("td a")].map(a => a.innerText.trim())`)
}

func (b browser) reload() {
	b.T.Helper()
	b.Do(chromedp.Reload())
}

func (b browser) open(id string) {
	b.T.Helper()
	b.click(`//td//a[normalize-space()=%q]`, id)
}

func (b browser) tab(name string) {
	b.T.Helper()
	b.click(`//*[@id="%s-tab"]`, name)
	browsertest.Await[bool](b.Browser, `location.pathname.endsWith(%q)`, name)
}

// metadata returns the run's summary and its current details, each from its frame.
func (b browser) metadata() (summary, details viewtest.Page) {
	b.T.Helper()
	b.tab("user-metadata")
	frames := browsertest.Await[[]string](b.Browser, `(all => all.length == 2 && all.every(Boolean) && all)(
		[...document.querySelectorAll("iframe")].map(f => f.contentDocument.readyState == "complete" && f.contentDocument.querySelector("main")?.innerHTML))`)
	return viewtest.Read(b.T, frames[0]), viewtest.Read(b.T, frames[1])
}

// linksTo returns the links and images, in any frame, whose address holds the text.
func (b browser) linksTo(text string) []string {
	b.T.Helper()
	return browsertest.Await[[]string](b.Browser, `%s
		.flatMap(d => [...d.querySelectorAll("a, img, image")].map(e => e.getAttribute("href") ?? e.getAttribute("src") ?? ""))
		.filter(address => address.includes(%q))`, documents, text)
}

// signal pastes a payload into the Signal dialog, and submits it.
func (b browser) signal(name, payload string) {
	b.T.Helper()
	b.click(`//button[normalize-space()="More Actions"]`)
	b.click(`//*[@data-testid="signal-button"]`)
	b.click(`//dialog[@open]//*[@data-testid="signal-select-button"]`)
	b.click(`//dialog[@open]//li[.//span[normalize-space()=%q]]`, name)
	b.click(`//dialog[@open]//*[@role="textbox"]`)
	_, err := chromedp.Call(b.Ctx, input.InsertText, input.InsertTextParams{Text: strings.TrimSpace(payload)})
	require.NoError(b.T, err)
	b.click(`//dialog[@open]//*[@data-testid="confirm-modal-button"]`)
	browsertest.Await[bool](b.Browser, `!document.querySelector("dialog[open]")`)
}

// picture is the run's page, from its status to the end of its details.
func (b browser) picture() []byte {
	b.T.Helper()
	clip := browsertest.Await[page.Viewport](b.Browser, `(() => {
		const main = document.querySelector("main").getBoundingClientRect()
		const frame = [...document.querySelectorAll("iframe")].at(-1)
		const end = frame.getBoundingClientRect().top + frame.contentDocument.querySelector("pre:last-of-type").getBoundingClientRect().bottom
		return {x: main.left, y: main.top + 56, width: main.width, height: end - main.top - 36, scale: 1}
	})()`)
	shot, err := chromedp.Call(b.Ctx, page.CaptureScreenshot, page.CaptureScreenshotParams{Clip: &clip})
	require.NoError(b.T, err)
	return shot.Data
}
