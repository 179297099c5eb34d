package pagetext

// traits says how an element is parsed and laid out.
type traits uint8

const (
	void    traits = 1 << iota // has no content and no end tag
	block                      // starts a line and ends an open paragraph
	barrier                    // end tags inside it do not reach past it
	unshown                    // holds nothing that a browser shows as text
	rawText                    // the tokenizer reads its content as text
	heading
	// overlapping elements take effect at their end tag even when a block that
	// started inside them is still open.
	overlapping
)

func traitsOf(tag string) traits {
	switch tag {
	case "area", "base", "basefont", "bgsound", "br", "col", "embed", "frame", "img", "input",
		"keygen", "link", "meta", "param", "source", "track", "wbr":
		return void
	case "hr":
		return void | block
	case "h1", "h2", "h3", "h4", "h5", "h6":
		return block | heading
	case "address", "article", "aside", "blockquote", "center", "dd", "details", "dialog", "dir", "div",
		"dl", "dt", "fieldset", "figcaption", "figure", "footer", "header", "hgroup", "legend", "li",
		"listing", "main", "menu", "nav", "ol", "p", "pre", "search", "section", "summary", "tbody",
		"tfoot", "thead", "tr", "ul":
		return block
	case "form":
		return block | overlapping
	case "table", "td", "th", "caption":
		return block | barrier
	case "xmp", "plaintext":
		return block | rawText
	case "script", "style", "iframe", "noembed", "textarea", "title":
		return unshown | rawText
	case "noscript", "noframes":
		return rawText
	case "template", "object", "applet", "foreignobject":
		return unshown | barrier
	case "svg", "canvas", "audio", "video", "select", "datalist", "rp", "annotation-xml":
		return unshown
	case "a", "b", "big", "button", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u":
		return overlapping
	}
	return 0
}

func isPreformatted(tag string) bool {
	return tag == "pre" || tag == "xmp" || tag == "listing" || tag == "plaintext"
}

func isCell(tag string) bool { return tag == "td" || tag == "th" }
