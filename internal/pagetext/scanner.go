package pagetext

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// longTagBytes is the size from which a tag may hold very many attributes.
const longTagBytes = 1024

// scanner is an HTML tokenizer that stays linear on hostile input.
type scanner struct {
	*html.Tokenizer
	rest []byte
	// tag is the name of the current start or end tag, and empty otherwise.
	tag           string
	hasAttributes bool
	metLongTag    bool
	atRawText     bool
}

func newScanner(page []byte) *scanner {
	return &scanner{Tokenizer: html.NewTokenizer(bytes.NewReader(page)), rest: page}
}

func (s *scanner) next() html.TokenType {
	// A tokenizer clears its map of attribute names at every tag, at a cost set
	// by the largest tag it has met, so it is replaced after a large one.
	if s.metLongTag && !s.atRawText {
		s.Tokenizer, s.metLongTag = html.NewTokenizer(bytes.NewReader(s.rest)), false
	}
	kind := s.Next()
	size := len(s.Raw())
	s.rest = s.rest[size:]
	s.tag, s.hasAttributes, s.atRawText = "", false, false
	if kind == html.StartTagToken || kind == html.SelfClosingTagToken || kind == html.EndTagToken {
		var name []byte
		name, s.hasAttributes = s.TagName()
		s.tag = atom.String(name)
		s.atRawText = kind != html.EndTagToken && traitsOf(s.tag)&rawText != 0
		s.metLongTag = s.metLongTag || size > longTagBytes
	}
	return kind
}

// expectMarkup has the current element's content read as markup, not raw text.
func (s *scanner) expectMarkup() {
	s.NextIsNotRawText()
	s.atRawText = false
}

// attributes holds the attributes that reading a page depends on.
type attributes struct {
	id, class, role, style, itemprop   string
	href, alt, name, content           string
	charset, httpEquiv, shadowRootMode string
	start, colspan, rowspan            string
	hidden, ariaHidden, open           bool
}

// attributes consumes the attributes of the current tag.
func (s *scanner) attributes() (a attributes) {
	for s.hasAttributes {
		var key, value []byte
		key, value, s.hasAttributes = s.TagAttr()
		switch string(key) {
		case "id":
			a.id = string(value)
		case "class":
			a.class = string(value)
		case "role":
			a.role = string(bytes.ToLower(value))
		case "style":
			a.style = string(value)
		case "itemprop":
			a.itemprop = string(value)
		case "href":
			a.href = string(value)
		case "alt", "alttext":
			a.alt = string(value)
		case "name", "property":
			a.name = string(value)
		case "content":
			a.content = string(value)
		case "charset":
			a.charset = string(value)
		case "http-equiv":
			a.httpEquiv = string(value)
		case "shadowrootmode":
			a.shadowRootMode = string(value)
		case "start":
			a.start = string(value)
		case "colspan":
			a.colspan = string(value)
		case "rowspan":
			a.rowspan = string(value)
		case "hidden":
			// The browser's own search reveals "until-found" text.
			a.hidden = !bytes.EqualFold(value, []byte("until-found"))
		case "aria-hidden":
			a.ariaHidden = bytes.EqualFold(value, []byte("true"))
		case "open":
			a.open = true
		}
	}
	return a
}
