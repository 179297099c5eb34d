package search

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"
)

const (
	maxTitleLength   = 200
	maxSnippetLength = 500
	maxURLBytes      = 2048
)

var (
	unseenMarkup = regexp.MustCompile(`(?is)<script\b.*?</script\s*>|<style\b.*?</style\s*>|<!--.*?-->`)
	tag          = regexp.MustCompile(`<(/?)([a-zA-Z][a-zA-Z0-9]*)(\s[^<>]*|/)?>`)
	// The semicolon is required, or "?a=1&copy=2" would gain a copyright sign.
	entity = regexp.MustCompile(`&#?[a-zA-Z0-9]+;`)
)

// cleanResults turns what a service sent into at most k results that keep the promises
// of [Result].
func cleanResults(raw []Result, k int, key secret) []Result {
	results := make([]Result, 0, k)
	for _, r := range raw {
		link := strings.ReplaceAll(strings.TrimSpace(r.URL), " ", "%20")
		repeated := slices.ContainsFunc(results, func(kept Result) bool { return kept.URL == link })
		if repeated || !isWebURL(link) || key.redact(link) != link {
			continue
		}
		results = append(results, Result{
			Title:   shorten(key.redact(plainText(r.Title)), maxTitleLength),
			URL:     link,
			Snippet: shorten(key.redact(plainText(r.Snippet)), maxSnippetLength),
		})
		if len(results) == k {
			break
		}
	}
	return results
}

func isWebURL(link string) bool {
	if len(link) > maxURLBytes || link != oneLine(link) {
		return false
	}
	u, err := url.Parse(link)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil
}

// plainText removes markup. Services mix HTML with plain text, where a real
// parser would eat half of "vector<int>" or "the <div> element". So a tag counts
// as markup only if HTML knows it and it is closed, or needs no closing.
func plainText(text string) string {
	text = unseenMarkup.ReplaceAllString(text, " ")
	markup := map[atom.Atom]bool{atom.Br: true, atom.Hr: true, atom.Img: true, atom.Wbr: true}
	for _, match := range tag.FindAllStringSubmatch(text, -1) {
		if name := tagName(match); name != 0 && match[1] == "/" {
			markup[name] = true
		}
	}
	text = tag.ReplaceAllStringFunc(text, func(found string) string {
		name := tagName(tag.FindStringSubmatch(found))
		if !markup[name] {
			return found
		}
		switch name {
		case atom.A, atom.B, atom.Code, atom.Em, atom.I, atom.Mark, atom.Span, atom.Strong, atom.Sub, atom.Sup, atom.U, atom.Wbr:
			return "" // these can sit inside a word
		default:
			return " "
		}
	})
	return oneLine(entity.ReplaceAllStringFunc(text, html.UnescapeString))
}

func tagName(match []string) atom.Atom {
	return atom.Lookup([]byte(strings.ToLower(match[2])))
}

// oneLine makes one space of each run of white space and control characters.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}

func shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit-1]) + "…"
}
