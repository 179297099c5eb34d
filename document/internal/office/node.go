package office

import (
	"encoding/xml"
	"iter"
	"strconv"
)

// A node is an XML element. A nil node acts as an empty one, so that lookups
// can be chained.
type node struct {
	name     string
	attrs    []xml.Attr
	children []*node
	text     string
}

// adopt adds a child. Content that is stored twice, for new programs and for
// old ones, is replaced by the first form that has anything in it.
func (n *node) adopt(child *node) {
	if child.name != "AlternateContent" {
		n.children = append(n.children, child)
		return
	}
	for _, form := range child.children {
		if len(form.children) > 0 {
			n.children = append(n.children, form.children...)
			return
		}
	}
}

// unwrapped returns n, or what stands in its place if it is stored twice.
func (n *node) unwrapped() []*node {
	var parent node
	parent.adopt(n)
	return parent.children
}

func (n *node) elements() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// child follows a path of names, taking the first match at each step.
func (n *node) child(path ...string) *node {
	if len(path) == 0 {
		return n
	}
	for c := range n.each(path[0]) {
		return c.child(path[1:]...)
	}
	return nil
}

// each yields the children with a name.
func (n *node) each(name string) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, c := range n.elements() {
			if c.name == name && !yield(c) {
				return
			}
		}
	}
}

// all returns the outermost descendants with a name.
func (n *node) all(name string) []*node { return n.appendAll(nil, name) }

func (n *node) appendAll(found []*node, name string) []*node {
	for _, c := range n.elements() {
		if c.name == name {
			found = append(found, c)
		} else {
			found = c.appendAll(found, name)
		}
	}
	return found
}

// find returns the first descendant with a name.
func (n *node) find(name string) *node {
	for _, c := range n.elements() {
		if c.name == name {
			return c
		}
		if found := c.find(name); found != nil {
			return found
		}
	}
	return nil
}

func (n *node) content() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) attr(name string) string { return n.lookup(name, false) }

// relID returns the r:id attribute, which an element may have beside a plain id.
func (n *node) relID() string { return n.lookup("id", true) }

func (n *node) lookup(name string, prefixed bool) string {
	if n == nil {
		return ""
	}
	for _, a := range n.attrs {
		if a.Name.Local == name && a.Name.Space != "xmlns" && (!prefixed || a.Name.Space != "") {
			return a.Value
		}
	}
	return ""
}

// val returns the val attribute of the element at path, which is how most
// properties are stored.
func (n *node) val(path ...string) string { return n.child(path...).attr("val") }

// on reports whether a switch is present and not turned off.
func (n *node) on() bool { return n != nil && (n.val() == "" || isTrue(n.val())) }

func isTrue(s string) bool { return s == "1" || s == "true" || s == "on" }

// integer parses s as a number that is safe to add to, or returns otherwise.
func integer(s string, otherwise int) int {
	if s == "" {
		return otherwise
	}
	if n, err := strconv.ParseInt(s, 10, 31); err == nil {
		return int(n)
	}
	return otherwise
}
