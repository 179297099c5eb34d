package inbox

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/browsertest"
	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

var screenshots = flag.String("screenshots", "", "keep a picture of each inspected page in this folder")

type screen struct {
	name          string
	width, height int64
}

var desk, phone = screen{"desk", 1200, 760}, screen{"phone", 360, 740}

// person has a browser of their own, and finds things on a page by their words.
type person struct {
	browsertest.Browser
	screen screen
}

// logIn opens a link, which leads to the issuer and back.
func (s *stage) logIn(name string, on screen, link string) person {
	s.t.Helper()
	p := person{browsertest.Open(s.t), on}
	command(p, emulation.SetScrollbarsHidden, emulation.SetScrollbarsHiddenParams{Hidden: true})
	p.Do(chromedp.EmulateViewport(on.width, on.height), chromedp.Navigate(link), chromedp.SendKeys(chromedp.CSS("[name=login]"), name+"\r"))
	p.until(`location.href == %q && document.querySelector(".account").innerText.includes(%q)`, link, name)
	return p
}

func (p person) open(link string) {
	p.T.Helper()
	p.Do(chromedp.Navigate(link))
}

// until waits for a condition, across the loading of pages.
func (p person) until(format string, args ...any) {
	p.T.Helper()
	condition := fmt.Sprintf(format, args...)
	ctx, cancel := context.WithTimeout(p.Ctx, rig.Patience)
	defer cancel()
	for {
		if met, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && !!(`+condition+`)`)); met {
			return
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			p.T.Fatalf("never true: %s\nThe page says:\n%.3000s", condition, p.text("body"))
		}
	}
}

func (p person) sees(text string) {
	p.T.Helper()
	p.until(`document.body.innerText.includes(%q)`, text)
}

func evaluate[T any](p person, format string, args ...any) T {
	p.T.Helper()
	return browsertest.Run(p.Browser, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
}

func command[P, R any](p person, name cdp.Command[P, R], params P) {
	p.T.Helper()
	_, err := chromedp.Call(p.Ctx, name, params)
	require.NoError(p.T, err)
}

func (p person) text(selector string) string {
	p.T.Helper()
	return evaluate[string](p, `document.querySelector(%q).innerText`, selector)
}

// find is JavaScript for the first visible element of a kind whose words start so.
func find(selector, words string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.innerText.trim().startsWith(%q))`, selector, words)
}

// click presses the mouse on a button, a link or a fold. A live page can move the target
// after the aim was taken, so a click that lands elsewhere is swallowed and made again.
func (p person) click(words string) {
	p.T.Helper()
	for range 10 {
		at := p.aim(find("button, a, summary", words))
		// No click follows the release if the target was replaced. With scripts off, neither handler runs.
		evaluate[bool](p, `window.missed = false
			window.onmouseup = () => { missed = true }
			window.onclick = event => {
				missed = !event.target.closest("button, a, summary")?.innerText.trim().startsWith(%q)
				if (missed) event.preventDefault()
				window.onclick = window.onmouseup = null
			}
			true`, words)
		p.Do(chromedp.MouseClickXY(at[0], at[1]))
		// After a hit, there may be no page left to ask.
		if missed, _ := chromedp.Run(p.Ctx, chromedp.Evaluate[bool](`!!window.missed`)); !missed {
			return
		}
	}
	p.T.Fatalf("every click missed %q", words)
}

// aim returns the middle of an element, once it is at rest and uncovered.
func (p person) aim(element string) [2]float64 {
	p.T.Helper()
	p.until(`(e => {
		e.scrollIntoView({block: "center"})
		const box = e.getClientRects()[0], before = String(window.at)
		window.at = [box.x + box.width/2, box.y + box.height/2]
		return before == String(at) && e.contains(document.elementFromPoint(...at))
	})(%s)`, element)
	return evaluate[[2]float64](p, `at`)
}

// fill types over what a field holds.
func (p person) fill(label, text string) {
	p.T.Helper()
	p.until(`(e => (e.focus(), e.select(), true))(%s.control)`, find("label", label))
	command(p, input.InsertText, input.InsertTextParams{Text: text})
}

func (p person) value(label string) string {
	p.T.Helper()
	return evaluate[string](p, `%s.control.value`, find("label", label))
}

func (p person) prefer(scheme string) {
	command(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
}

// inspect checks that the page fits its screen and passes axe-core, in the dark and in the light.
func (p person) inspect(name string) {
	p.T.Helper()
	assert.Zero(p.T, evaluate[int](p, `document.documentElement.scrollWidth - document.documentElement.clientWidth`), "%s scrolls sideways", name)
	assert.NotEmpty(p.T, evaluate[string](p, `document.querySelector("footer a[href*='/namespaces/default/workflows']")?.href ?? ""`), "%s has no link to the Web UI", name)
	axe, err := os.ReadFile(filepath.Join(need.NodeModule(p.T, "axe-core"), "axe.min.js"))
	require.NoError(p.T, err)
	evaluate[bool](p, "%s\n;true", axe)
	for _, scheme := range []string{"dark", "light"} {
		p.prefer(scheme)
		findings := evaluate[[]string](p, `axe.run({resultTypes: ["violations"]}).then(r => r.violations
			.filter(v => ["serious", "critical"].includes(v.impact)).flatMap(v => v.nodes.map(n => v.id + ": " + n.html + n.failureSummary)))`)
		assert.Empty(p.T, findings, "%s, %s", name, scheme)
		if *screenshots != "" {
			file := filepath.Join(*screenshots, strings.Join([]string{name, p.screen.name, scheme}, "-")+".png")
			require.NoError(p.T, os.WriteFile(file, browsertest.Run(p.Browser, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}
