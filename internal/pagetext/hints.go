package pagetext

import (
	"slices"
	"strings"
)

// hint is what an element's tag, role and names suggest that it is.
type hint uint8

const (
	hintNone hint = iota
	// hintAuthor marks a byline, which is content, or the author's biography, which is not.
	hintAuthor
	// hintComments marks readers' comments, which are furniture under an
	// article and content in a discussion.
	hintComments
	// hintSuspect marks a name that furniture often has, and content sometimes.
	hintSuspect
	// hintFurniture marks a name that content seldom has.
	hintFurniture
	// hintLandmark marks furniture that says so in its tag or role.
	hintLandmark
	// hintFaded marks a style that hides the element's own text.
	hintFaded
	// hintHiddenClass marks what a style sheet probably hides.
	hintHiddenClass
	// hintAriaHidden marks aria-hidden, which is on decoration and on closed panels.
	hintAriaHidden
	hintMain
)

// isGuess reports whether h rests on a name, or on a tag that has many uses.
func (h hint) isGuess() bool { return h >= hintAuthor && h <= hintFurniture }

func hintFor(tag string, attrs *attributes) hint {
	if attrs.ariaHidden {
		return hintAriaHidden
	}
	if classHides(attrs.class) {
		return hintHiddenClass
	}
	if tag == "main" || attrs.role == "main" || attrs.itemprop == "articleBody" {
		return hintMain
	}
	if styleFades(attrs.style) {
		return hintFaded
	}
	switch attrs.role {
	case "note", "doc-footnote", "doc-endnotes":
		return hintNone
	case "navigation", "banner", "contentinfo", "search", "dialog", "alertdialog", "menu", "menubar", "toolbar", "tooltip":
		return hintLandmark
	case "complementary":
		return hintSuspect
	}
	switch tag {
	case "nav", "footer", "dialog", "search":
		return hintLandmark
	case "aside":
		if isCallout(attrs.class) {
			return hintNone
		}
		fallthrough
	case "form", "noscript", "button":
		return max(hintSuspect, hintInNames(attrs.class))
	}
	// The id of a heading, section or definition repeats its words, whatever they are.
	if tag == "section" || tag == "dt" || traitsOf(tag)&heading != 0 {
		return hintInNames(attrs.class)
	}
	return max(hintInNames(attrs.class), hintInNames(attrs.id))
}

// isCallout recognises the notes and warnings that manuals put in an <aside>.
func isCallout(class string) bool {
	return slices.ContainsFunc([]string{"note", "tip", "warning", "caution", "danger", "important", "callout", "admonition"},
		func(word string) bool { return strings.Contains(class, word) })
}

// classHides knows the class names that CSS frameworks share for hidden
// elements, and that a breakpoint's class shows such an element again.
func classHides(class string) (hides bool) {
	for name := range strings.FieldsSeq(class) {
		switch name {
		case "hidden", "hide", "d-none", "is-hidden", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text":
			hides = true
		default:
			shows := strings.Contains(name, ":") || strings.HasPrefix(name, "d-")
			if shows && (strings.HasSuffix(name, "block") || strings.HasSuffix(name, "flex") ||
				strings.HasSuffix(name, "grid") || strings.HasSuffix(name, "inline") || strings.Contains(name, "table")) {
				return false
			}
		}
	}
	return hides
}

// hintInNames reads the words of a class or id, such as "siteFooter main-nav".
func hintInNames(names string) (found hint) {
	var buffer [32]byte
	for name := range strings.FieldsSeq(names) {
		if strings.ContainsAny(name, ":[(") { // a utility class, which describes looks
			continue
		}
		word := buffer[:0]
		for i := range len(name) + 1 {
			var c byte
			if i < len(name) {
				c = name[i]
			}
			upper, lower := c >= 'A' && c <= 'Z', c >= 'a' && c <= 'z'
			if len(word) > 0 && !lower && (!upper || name[i-1] >= 'a') {
				if describesState(word) {
					break
				}
				found, word = max(found, hintInWord(word)), word[:0]
			}
			if upper || lower {
				word = append(word, c|0x20)
			}
		}
	}
	return found
}

// describesState recognises the start of a name like "has-sidebar" or
// "tag-social", whose other words say nothing of the element itself.
func describesState(word []byte) bool {
	switch string(word) {
	case "has", "with", "no", "without", "is", "tag", "category", "language":
		return true
	}
	return false
}

func hintInWord(word []byte) hint {
	switch string(word) {
	case "nav", "navbar", "navigation", "subnav", "topnav", "sidenav", "menu", "megamenu", "submenu", "footer",
		"breadcrumb", "breadcrumbs", "crumbs", "pagination", "pager", "toc", "toolbar", "topbar", "masthead",
		"cookie", "cookies", "consent", "gdpr", "modal", "popup", "newsletter", "subscribe",
		"share", "sharing", "social", "advert", "advertisement", "ads", "skip", "noprint", "editsection",
		"sharedaddy", "relatedposts", "outbrain", "taboola", "recirc", "recirculation":
		return hintFurniture
	case "sidebar", "aside", "related", "recommended", "recommendations", "popular", "trending", "promo",
		"sponsor", "sponsored", "ad", "cta", "signup", "login", "feedback", "dropdown", "tags",
		"bio", "signature", "copyright", "disclaimer", "respond", "actions", "controls":
		return hintSuspect
	case "comments", "comment", "commentlist", "disqus":
		return hintComments
	case "author", "authors", "vcard", "contributor":
		return hintAuthor
	}
	return hintNone
}
