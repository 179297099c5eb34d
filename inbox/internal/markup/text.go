// Package markup turns text from a model, a page or a file into HTML that shows it
// and does nothing else. It is the only place where the inbox makes HTML outside a template.
package markup

import (
	"html"
	"html/template"
	"regexp"

	"github.com/toolloop/toolloop/internal/text"
)

// Text escapes s, and spells out and marks the characters that a reader would miss.
func Text(s string) template.HTML { return template.HTML(escape(s)) }

func escape(s string) string { return reveal(html.EscapeString(s)) }

// In escaped text only [text.Visible] can have written this, so text that imitates it gets no mark.
var spelled = regexp.MustCompile(`<(U\+[0-9A-F]+|0x[0-9A-F]+)>`)

// reveal takes HTML whose attributes are all ASCII.
func reveal(escaped string) string {
	visible := text.Visible(escaped)
	if visible == escaped {
		return escaped
	}
	return spelled.ReplaceAllString(visible, "<mark>&lt;$1&gt;</mark>")
}
