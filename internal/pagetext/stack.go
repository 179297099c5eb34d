package pagetext

// openElement is an element whose end has not been read yet. Positions count
// from the bottom of the stack; 0 is the root and also means "none".
type openElement struct {
	// holder receives the element's content. It is nil inside a hidden element,
	// and an ancestor's node once the tree has reached its limits.
	holder *node
	tag    string
	// The positions of the next element down with this tag, and of the nearest
	// barrier and the nearest block, this element included.
	sameTag, barrier, block int32
	// ended is set when the end tag came before that of a block inside.
	ended bool
}

// stack holds the open elements and answers every question about them in
// constant time, so that depth costs nothing.
type stack struct {
	open      []openElement
	innermost map[string]int32
}

func newStack(root *node) stack {
	return stack{open: []openElement{{holder: root}}, innermost: map[string]int32{}}
}

func (s *stack) top() *openElement { return &s.open[len(s.open)-1] }

func (s *stack) push(tag string, t traits, holder *node) {
	position, below := int32(len(s.open)), s.top()
	element := openElement{holder: holder, tag: tag, sameTag: s.innermost[tag], barrier: below.barrier, block: below.block}
	if t&barrier != 0 {
		element.barrier = position
	}
	if t&block != 0 {
		element.block = position
	}
	s.open = append(s.open, element)
	s.innermost[tag] = position
}

// nearest returns the position of the innermost open element with one of the tags.
func (s *stack) nearest(tags ...string) (position int32) {
	for _, tag := range tags {
		position = max(position, s.innermost[tag])
	}
	return position
}

// inScope is like nearest, but does not look past a barrier.
func (s *stack) inScope(tags ...string) int32 {
	if position := s.nearest(tags...); position >= s.top().barrier {
		return position
	}
	return 0
}

// closeFrom closes the element at position, if there is one, and all inside it.
func (s *stack) closeFrom(position int32) {
	for position > 0 && (len(s.open) > int(position) || s.top().ended) {
		if top := s.top(); !top.ended {
			s.innermost[top.tag] = top.sameTag
		}
		s.open = s.open[:len(s.open)-1]
	}
}

// closeOverlapping closes the innermost element with the tag, as soon as the
// blocks that started inside it have ended.
func (s *stack) closeOverlapping(tag string) {
	position := s.inScope(tag)
	if position == 0 || s.top().block <= position {
		s.closeFrom(position)
		return
	}
	s.open[position].ended = true
	s.innermost[tag] = s.open[position].sameTag
}

// closeImplied closes the elements whose end a start tag implies.
func (s *stack) closeImplied(tag string, t traits) {
	if t&block != 0 {
		s.closeFrom(s.inScope("svg", "math"))
		s.closeFrom(s.inScope("select"))
		s.closeFrom(s.inScope("p"))
	}
	switch tag {
	case "a", "button":
		s.closeOverlapping(tag)
	case "li":
		s.closeSibling(s.inScope("li"), s.nearest("ul", "ol", "menu"))
	case "dd", "dt":
		s.closeSibling(s.inScope("dd", "dt"), s.nearest("dl"))
	case "rt", "rp":
		s.closeSibling(s.inScope("rt", "rp"), s.nearest("ruby"))
	case "td", "th":
		s.closeInside("tr", "tbody", "thead", "tfoot", "table", "template")
	case "tr":
		s.closeInside("tbody", "thead", "tfoot", "table", "template")
	case "tbody", "thead", "tfoot", "caption":
		s.closeInside("table", "template")
	}
	if t&heading != 0 && traitsOf(s.top().tag)&heading != 0 {
		s.closeFrom(int32(len(s.open) - 1))
	}
}

func (s *stack) closeSibling(sibling, parent int32) {
	if sibling > parent {
		s.closeFrom(sibling)
	}
}

func (s *stack) closeInside(tags ...string) {
	if position := s.nearest(tags...); position > 0 {
		s.closeFrom(position + 1)
	}
}

// closeTag applies an end tag. One that matches nothing in reach is ignored.
func (s *stack) closeTag(tag string, t traits) {
	switch {
	case tag == "template", tag == "svg":
		s.closeFrom(s.nearest(tag))
	case isTablePart(tag), tag == "table":
		if position := s.nearest(tag); position >= s.nearest("table", "template") {
			s.closeFrom(position)
		}
	case tag == "li":
		s.closeSibling(s.inScope(tag), s.nearest("ul", "ol", "menu"))
	case t&heading != 0:
		s.closeFrom(s.inScope("h1", "h2", "h3", "h4", "h5", "h6"))
	case t&overlapping != 0:
		s.closeOverlapping(tag)
	default:
		// Custom elements and the like are closed leniently, but a stray </span>
		// is too common to let it end a block.
		if position := s.inScope(tag); tag != "span" || position > s.top().block {
			s.closeFrom(position)
		}
	}
}

func isTablePart(tag string) bool {
	switch tag {
	case "td", "th", "tr", "tbody", "thead", "tfoot", "caption":
		return true
	}
	return false
}
