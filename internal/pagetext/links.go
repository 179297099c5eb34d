package pagetext

import (
	"net/url"
	"strings"
)

const (
	maxLinkBytes = 2048
	// All links of a page share a budget of this much plus twice its size, since
	// each short relative link can repeat a long base.
	linkAllowance = 256 << 10
)

// linker makes link targets absolute and safe to put in Markdown.
type linker struct {
	base      *url.URL
	baseBytes int
	budget    int
}

func newLinker(pageURL, baseHref string, pageBytes int) *linker {
	l := &linker{base: &url.URL{}, budget: linkAllowance + 2*pageBytes}
	for _, reference := range []string{pageURL, baseHref} {
		if base := l.resolve(reference); base != nil && isWebURL(base) {
			base.User, base.Fragment, base.RawFragment = nil, "", ""
			l.base, l.baseBytes = base, len(base.String())
		}
	}
	return l
}

// target returns the absolute form of href, or "" if the link is not to be kept.
func (l *linker) target(href string) string {
	href = strings.TrimSpace(href)
	if href == "" || href[0] == '#' || l.budget <= 0 || len(href) > maxLinkBytes {
		return ""
	}
	l.budget -= len(href)
	if !strings.HasPrefix(href, "https://") && !strings.HasPrefix(href, "http://") {
		l.budget -= l.baseBytes
	}
	link := l.resolve(href)
	if link == nil || !isWebURL(link) && link.Scheme != "mailto" {
		return ""
	}
	link.User = nil
	if target := escapeTarget(link.String()); len(target) <= maxLinkBytes {
		return target
	}
	return ""
}

func (l *linker) resolve(reference string) *url.URL {
	// Browsers ignore line breaks and tabs anywhere in a URL.
	reference = strings.Map(func(r rune) rune {
		if r < ' ' {
			return -1
		}
		return r
	}, strings.TrimSpace(reference))
	link, err := l.base.Parse(reference)
	if err != nil {
		return nil
	}
	return link
}

func isWebURL(link *url.URL) bool {
	return (link.Scheme == "http" || link.Scheme == "https") && link.Host != ""
}

// escapeTarget percent-encodes what could end a Markdown link or a table cell.
func escapeTarget(target string) string {
	const hex = "0123456789ABCDEF"
	escaped := make([]byte, 0, len(target))
	for _, c := range []byte(target) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte("()<>\\|`\"", c) >= 0 {
			escaped = append(escaped, '%', hex[c>>4], hex[c&15])
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
