// Package browsertest drives a real Chromium.
package browsertest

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

// Browser is one tab of a Chromium that can reach nothing but 127.0.0.1.
type Browser struct {
	T   *testing.T
	Ctx context.Context
}

// Open starts a browser with a profile of its own, which ends with the test.
func Open(t *testing.T) Browser {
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

	b := Browser{t, tab}
	t.Cleanup(func() {
		if t.Failed() {
			path := filepath.Join(t.ArtifactDir(), "failure.png")
			require.NoError(t, os.WriteFile(path, Run(b, chromedp.CaptureScreenshot()), 0o600))
			t.Logf("With -artifacts, a screenshot is kept as %s", path)
		}
	})
	return b
}

// Run returns the result of an action, which must succeed.
func Run[T any](b Browser, action chromedp.Action[T]) T {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.Ctx, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.T, err)
	return result
}

// Do takes steps in order.
func (b Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	Run(b, chromedp.Steps(steps...))
}

// Await returns the value of a JavaScript expression once it is truthy.
func Await[T any](b Browser, format string, args ...any) T {
	b.T.Helper()
	return Run(b, chromedp.Poll[T](fmt.Sprintf(format, args...), chromedp.WithPollingInterval(100*time.Millisecond), chromedp.WithPollingTimeout(0)))
}
