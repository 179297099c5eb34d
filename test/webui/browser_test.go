package webui

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// browser is one tab of a Chromium that can reach nothing but 127.0.0.1.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(need.Program(t, "chromium")),
		chromedp.UserDataDir(t.TempDir()),
		chromedp.StartTimeout(rig.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	}
	for _, name := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "no-proxy-server",
		"disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	tab, _ := chromedp.NewContext(allocator)
	// Unlike a kill, this leaves no child writing to the profile while it is deleted.
	t.Cleanup(func() { assert.NoError(t, chromedp.Cancel(tab)) })
	require.NoError(t, chromedp.Do(tab, chromedp.EmulateViewport(1400, 1400)))

	b := browser{t, tab}
	t.Cleanup(func() {
		if t.Failed() {
			path := filepath.Join(t.ArtifactDir(), "failure.png")
			require.NoError(t, os.WriteFile(path, run(b, chromedp.CaptureScreenshot()), 0o600))
			t.Logf("With -artifacts, a screenshot is kept as %s", path)
		}
	})
	return b
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

// await returns the value of a JavaScript expression once it is truthy.
func await[T any](b browser, format string, args ...any) T {
	b.t.Helper()
	return run(b, chromedp.Poll[T](fmt.Sprintf(format, args...), chromedp.WithPollingInterval(100*time.Millisecond), chromedp.WithPollingTimeout(0)))
}
