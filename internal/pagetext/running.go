package pagetext

// markRunningText marks the elements that are part of a sentence, a row, a list
// or a series of paragraphs, and clears the hints that their names gave. To drop
// one would change what the rest says: "is <a class=popup>not</a> safe".
func markRunningText(parent *node) {
	var previous *node // the last child with text
	for child := parent.first; child != nil; {
		if !isInline(child) {
			if child.letters > 0 {
				if child.hint != hintNone && continuesText(previous, child) {
					child.keepAsText()
				}
				previous = child
			}
			markRunningText(child)
			child = child.next
			continue
		}
		line, hasWords := child, false
		for ; child != nil && isInline(child); child = child.next {
			hasWords = hasWords || hasPlainWords(child, parent.tag == "p")
			if child.letters > 0 {
				previous = child
			}
		}
		for ; hasWords && line != child; line = line.next {
			markInline(line)
		}
	}
}

func isInline(n *node) bool { return n.traits&block == 0 && n.blocks == 0 }

// hasPlainWords reports whether n has text outside of hinted elements. Outside a
// paragraph links do not count, since a line of nothing else is a menu.
func hasPlainWords(n *node, inParagraph bool) bool {
	if n.tag == "" || n.letters == 0 {
		return n.letters > 0
	}
	plain := n.hint == hintNone || inParagraph && n.hint.isGuess()
	if !plain || n.tag == "a" && !inParagraph {
		return false
	}
	for child := range n.children() {
		if hasPlainWords(child, inParagraph) {
			return true
		}
	}
	return false
}

func markInline(n *node) {
	n.keepAsText()
	afterFormula := false
	for child := range n.children() {
		// A typeset formula comes twice: as MathML, then as glyphs that screen readers skip.
		if !afterFormula || child.hint != hintAriaHidden {
			markInline(child)
		}
		afterFormula = afterFormula || child.holds&holdsFormula != 0
	}
}

func (n *node) keepAsText() {
	n.running = true
	if n.hint.isGuess() || n.hint == hintHiddenClass || n.hint == hintAriaHidden {
		n.hint = hintNone
	}
}

// continuesText reports whether a block with a hint reads on from its neighbours.
func continuesText(previous, n *node) bool {
	next := n.next
	for next != nil && next.letters == 0 {
		next = next.next
	}
	isWords := func(n *node) bool { return n != nil && n.tag == "" }
	isParagraph := func(n *node) bool { return n != nil && n.tag == "p" && n.hint == hintNone && n.prose > 0 }
	fewLinks := !over(n.linked, n.letters, 50)
	switch {
	case n.blocks == 0 && isWords(previous) && isWords(next):
		return true
	case !n.hint.isGuess():
		return false
	case isCell(n.tag):
		return n.blocks <= 1
	case n.tag == "tr", n.tag == "li", n.tag == "dt", n.tag == "dd":
		return fewLinks && n.hint != hintComments && (previous != nil && previous.hint == hintNone || next != nil && next.hint == hintNone)
	case n.tag == "p", n.tag == "blockquote", n.traits&heading != 0:
		return fewLinks && (isParagraph(previous) || isParagraph(next))
	}
	return n.prose > 0 && n.linked == 0 && n.holds&holdsControl == 0 && isParagraph(previous) && isParagraph(next)
}
