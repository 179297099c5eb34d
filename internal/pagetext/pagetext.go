// Package pagetext turns a downloaded page into text for a model: it decodes
// the character set and reduces HTML to compact Markdown.
package pagetext

import "cmp"

// Page is what a body says. Both fields are valid UTF-8.
type Page struct {
	// Title is empty unless the body is HTML that has one.
	Title string
	Text  string
}

// Options describes the response that a body came from.
type Options struct {
	// ContentType is the header's value. If it is empty, the body decides.
	ContentType string
	// URL is the page's address after redirects. Without it or a <base>,
	// relative links keep only their text.
	URL string
	// Full keeps menus, footers and other site furniture.
	Full bool
}

// Read returns HTML as Markdown, and any other body unchanged apart from its
// encoding. The body may be malformed or cut anywhere; Read does not modify it.
func Read(body []byte, opts Options) Page {
	format, label := parseContentType(opts.ContentType)
	body = decode(body, label, format)
	if !format.isHTML(body) {
		return Page{Text: string(body)}
	}
	doc := parse(body, format)
	dropVeiled(doc.root)
	if !opts.Full {
		keepMainContent(doc.root)
	}
	text := render(doc.root, newLinker(opts.URL, doc.base, len(body)), opts.Full)
	return Page{Title: doc.title(), Text: cmp.Or(text, renderPlain(doc.description))}
}
