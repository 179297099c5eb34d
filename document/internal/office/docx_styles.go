package office

import (
	"cmp"
	"strings"
)

const (
	listLevels    = 9
	maxStyleChain = 16 // styles may be based on each other in a circle
)

// A style is what a paragraph's properties say about its place in the outline.
type style struct {
	basedOn string
	heading int    // from 1; 0 if inherited, and -1 for body text
	list    string // empty if inherited, and "0" for none
	level   int    // in the list, from 0; -1 if inherited
}

// styles are a document's styles, by id.
type styles map[string]style

func (p *Package) styles(part string) styles {
	found := styles{}
	p.stream(part, func(n *node) {
		s := readStyle(n.child("pPr"))
		s.basedOn = n.val("basedOn")
		// Built-in styles keep their English name in every language, but not their id.
		s.heading = cmp.Or(builtInHeading(n.val("name")), s.heading)
		found[n.attr("styleId")] = s
		p.retain(2 + (len(n.attr("styleId"))+len(s.basedOn)+len(s.list))/nodeBytes)
	}, "style")
	return found
}

func builtInHeading(name string) int {
	if strings.EqualFold(name, "title") {
		return 1
	}
	if level, ok := strings.CutPrefix(strings.ToLower(name), "heading"); ok {
		return max(integer(strings.TrimSpace(level), 0), 0)
	}
	return 0
}

func readStyle(properties *node) style {
	s := style{
		basedOn: properties.val("pStyle"),
		heading: integer(properties.val("outlineLvl"), -1) + 1,
		list:    properties.val("numPr", "numId"),
		level:   integer(properties.val("numPr", "ilvl"), -1),
	}
	if s.heading > listLevels {
		s.heading = -1
	}
	return s
}

// of returns a paragraph's style, with all that it inherits.
func (all styles) of(properties *node) style {
	s := readStyle(properties)
	for i := 0; s.basedOn != "" && i < maxStyleChain; i++ {
		base, ok := all[s.basedOn]
		if !ok {
			base = style{heading: builtInHeading(s.basedOn), level: -1}
		}
		s.basedOn, s.heading, s.list = base.basedOn, cmp.Or(s.heading, base.heading), cmp.Or(s.list, base.list)
		if s.level < 0 {
			s.level = base.level
		}
	}
	s.level = min(max(s.level, 0), listLevels-1)
	return s
}
