package pagetext

// A block's first letters do not count as prose, so that labels, dates and
// menu entries weigh nothing beside sentences.
const labelLetters = 25

// size sums up what a node holds.
type size struct {
	// letters counts bytes other than white space, which weighs scripts with
	// longer encodings, and denser meaning, about fairly.
	letters int32
	linked  int32 // letters in links
	prose   int32 // letters in sentences, code and tables
	blocks  int32 // blocks inside
	holds   holdings
}

type holdings uint16

const (
	holdsTable holdings = 1 << iota
	holdsCode
	holdsTitle
	holdsHeading
	holdsMain
	holdsControl
	holdsFormula
	holdsSources
	// holdsArticle is for an <article> that is neither a teaser nor a comment.
	holdsArticle
	holdsLinkedHeading
)

// measure sets the size of n and of all under it. It returns the unlinked
// letters that belong to the enclosing block.
func measure(n *node) (loose int32) {
	n.size = size{}
	for _, c := range n.text {
		if !isSpace(c) {
			n.letters++
		}
	}
	loose = n.letters
	for child := range n.children() {
		loose += measure(child)
		n.letters += child.letters
		n.linked += child.linked
		n.prose += child.prose
		n.blocks += child.blocks
		n.holds |= child.holds
		if child.traits&block != 0 {
			n.blocks++
		}
	}
	label := int32(labelLetters)
	switch {
	case n.tag == "a" && n.detail != "":
		n.linked, loose = n.letters, 0
	case n.tag == "table":
		n.holds |= holdsTable
	case n.tag == "button", n.tag == "input", n.tag == "form":
		n.holds |= holdsControl
	case n.tag == "math":
		n.holds |= holdsFormula
	case n.tag == "td":
		label = 0
	case isPreformatted(n.tag):
		n.holds |= holdsCode
		n.linked, n.prose, loose = 0, n.letters, 0
	case n.tag == "h1" && n.letters > 0:
		n.holds |= holdsTitle | holdsHeading
	case n.traits&heading != 0 && n.letters > 0:
		n.holds |= holdsHeading
	}
	if n.traits&heading != 0 && over(n.linked, n.letters, 50) {
		n.holds |= holdsLinkedHeading
	}
	if n.topic == topicSources && n.holds&holdsLinkedHeading != 0 {
		n.holds &^= holdsSources
	} else if n.topic == topicSources {
		n.holds |= holdsSources
	}
	if n.hint == hintComments || n.tag == "a" {
		n.holds &^= holdsArticle
	} else if n.tag == "article" && n.holds&holdsLinkedHeading == 0 && !over(n.linked, n.letters, 20) && (n.prose > maxTeaserProse || n.prose > 0 && n.linked == 0) {
		n.holds |= holdsArticle
	}
	if n.hint == hintMain && n.letters > 0 {
		n.holds |= holdsMain
	}
	if n.traits&block == 0 {
		return loose
	}
	n.prose += max(0, loose-label)
	return 0
}
