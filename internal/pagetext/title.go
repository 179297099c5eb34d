package pagetext

import "strings"

const maxTitleBytes = 500

// title returns the first of the <title>, the title for sharing and the first
// top-level heading that has text, as one line.
func (d document) title() string {
	if d.titleElement != nil {
		if title := titleLine(d.titleElement.appendText(nil)); title != "" {
			return title
		}
	}
	if title := titleLine(appendVisible(nil, []byte(d.sharedTitle))); title != "" {
		return title
	}
	if h1 := d.root.find(func(n *node) bool { return n.tag == "h1" }); h1 != nil {
		return titleLine(h1.appendText(nil))
	}
	return ""
}

func titleLine(text []byte) string {
	line := oneLine(text)
	return strings.TrimSpace(strings.ToValidUTF8(string(line[:min(len(line), maxTitleBytes)]), ""))
}
