package builtin_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/internal/testkit/toolrig"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
)

type fetchArguments struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty"`
	Full   bool   `json:"full,omitempty"`
}

type fetchResult struct {
	URL         string            `json:"url"`
	Status      int               `json:"status"`
	ContentType string            `json:"content_type"`
	Title       string            `json:"title,omitempty"`
	Headers     map[string]string `json:"headers"`
	Text        string            `json:"text"`
	Truncated   bool              `json:"truncated"`
	NextOffset  int               `json:"next_offset,omitempty"`
	Note        string            `json:"note,omitempty"`
}

const downloadLimit = 256 << 10

func fetchRig(t *testing.T, handler http.HandlerFunc) (r *toolrig.Rig, url string) {
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	client, err := ssrf.New(ssrf.Policy{
		Ports:        []int{site.Listener.Addr().(*net.TCPAddr).Port},
		AllowedCIDRs: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		MaxBytes:     downloadLimit,
	})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return toolrig.For(t, builtin.HTTPFetch("http_fetch", "", builtin.FetchOptions{Client: client}, tool.Policy{})), site.URL
}

func serving(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = strings.Fields(contentType)
		w.Header().Set("Link", strings.Repeat("<", 100))
		fmt.Fprint(w, body)
	}
}

func fetchByPages(r *toolrig.Rig, url string) (text string, last fetchResult) {
	for ; text == "" || last.NextOffset != 0; text += last.Text {
		page, output := toolrig.Result[fetchResult](r, "http_fetch", fetchArguments{URL: url, Offset: last.NextOffset})
		require.NotEmpty(r.T, page.Text, "%.200s", output.Result)
		last = page
	}
	return text, last
}

func TestFetchPagingLosesNothing(t *testing.T) {
	t.Parallel()
	for _, share := range toolrig.Shares() {
		for name, body := range awkwardTexts(share) {
			r, url := fetchRig(t, serving("text/plain", body))
			r.Share = share
			text, last := fetchByPages(r, url+"/?"+strings.Repeat("a=1&", 200))
			assert.True(t, text == body, "%s at %d", name, share)
			assert.False(t, last.Truncated)
		}
	}
}

func TestALongTitleLeavesRoomForTheText(t *testing.T) {
	r, url := fetchRig(t, serving("text/html", "<title>"+strings.Repeat(`"&lt;`, 200)+"</title><p>"+strings.Repeat("word ", 500)))
	whole, _ := fetchByPages(r, url)
	r.Share = toolrig.Shares()[0]
	paged, _ := fetchByPages(r, url)
	assert.Equal(t, whole, paged)
	assert.Contains(t, r.Refusal("http_fetch", fetchArguments{URL: url, Offset: 9000}), "past the end")
}

func TestADownloadThatWasCutSaysSo(t *testing.T) {
	r, url := fetchRig(t, serving("text/plain", strings.Repeat("word ", downloadLimit)))
	text, last := fetchByPages(r, url)
	assert.Len(t, text, downloadLimit)
	assert.True(t, last.Truncated)
	assert.Contains(t, last.Note, "size limit")
}

func TestPagesAreReadAsTheyAreServed(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本"},
		{"text/plain;charset=gbk", "\xd6\xd0\xce\xc4", "中文"},
		{"text/plain", "\xff\xfeh\x00i\x00", "hi"},
		{"text/html", "<!--" + strings.Repeat("-x", 1000) + "--><p>café", "café"},
		{"", "<!doctype html><h1>Sniffed</h1>", "# Sniffed"},
		{"application/json", `{"a": "<b>"}`, `{"a": "<b>"}`},
		{"text/html", "", ""},
	} {
		r, url := fetchRig(t, serving(c.contentType, c.body))
		page, output := toolrig.Result[fetchResult](r, "http_fetch", fetchArguments{URL: url})
		assert.Equal(t, c.want, strings.TrimSpace(page.Text))
		assert.False(t, output.Failed)
	}
	r, url := fetchRig(t, serving("image/png", "\x89PNG"))
	assert.Contains(t, r.Refusal("http_fetch", fetchArguments{URL: url}), "image/png is not text")
}

func TestOnlySafeHeadersAreReturned(t *testing.T) {
	r, url := fetchRig(t, func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range []string{"Set-Cookie", "Server", "Via", "X-Backend", "WWW-Authenticate", "ETag"} {
			w.Header().Set(name, "v")
		}
		http.Error(w, "gone", http.StatusNotFound)
	})
	page, output := toolrig.Result[fetchResult](r, "http_fetch", fetchArguments{URL: url})
	assert.Equal(t, map[string]string{"etag": "v", "content-length": "5"}, page.Headers)
	assert.Equal(t, http.StatusNotFound, page.Status)
	assert.True(t, output.Failed)
}

func TestRetryAfterIsHonouredWithinReason(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"7":                             7 * time.Second,
		"86400":                         2 * time.Minute,
		"99999999999999999999":          2 * time.Minute,
		"Fri, 01 Jan 2100 00:00:00 GMT": 2 * time.Minute,
		"Sat, 01 Jan 2000 00:00:00 GMT": 0,
		"-1":                            0,
		"soon":                          0,
	} {
		r, url := fetchRig(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		_, err := r.Try("http_fetch", fetchArguments{URL: url})
		var fault *temporal.ApplicationError
		require.ErrorAs(t, err, &fault)
		assert.False(t, fault.NonRetryable())
		assert.Equal(t, want, fault.NextRetryDelay(), header)
	}
}
