package pagetext

// Shares are percentages of the prose that is left on the page.
const (
	// mainShare is what the main landmark must hold to be believed.
	mainShare = 30
	// An element with wrapperShare wraps the content, whatever it is called.
	wrapperShare = 50
	// discussionShare in comments makes the page a discussion.
	discussionShare = 35
	// A kind of furniture that adds up to misreadShare was misread.
	misreadShare = 70
)

const (
	// A button with more letters than this opens a section of the page.
	maxButtonLetters = 20
	// An element with this much prose and few links is judged by them, not by its name.
	essayLetters = 1500
)

// keepMainContent drops site furniture from a measured tree, the surest kinds
// first. A step that would take too much is undone, since losing the content
// is worse than keeping a menu.
func keepMainContent(root *node, declaresArticle bool) {
	markTopics(root)
	measure(root)
	dropFurniture(root, hintLandmark, 100)
	narrowToMain(root)
	dropFurniture(root, hintFurniture, misreadShare)
	dropFurniture(root, hintSuspect, misreadShare)
	article := isArticle(root, declaresArticle)
	if article && declaresArticle {
		dropFurniture(root, hintComments, commentsShare)
	} else {
		dropFurniture(root, hintComments, discussionShare)
	}
	trimAroundCore(root)
	if article {
		trimAfterArticle(root)
	}
}

// dropFurniture drops the elements with the hint, unless together they hold
// more than maxShare.
func dropFurniture(root *node, h hint, maxShare int64) {
	before := root.size
	dropped := dropWhere(root, func(n *node) bool {
		if h == hintComments {
			return n.hint == h && n.blocks > 0 && n.holds&holdsMain == 0
		}
		return n.hint == h && !looksLikeContent(n, root)
	})
	if len(dropped) == 0 {
		return
	}
	measure(root)
	if root.letters == 0 || over(before.prose-root.prose, before.prose, maxShare) {
		restore(root, dropped)
	}
}

func looksLikeContent(n, root *node) bool {
	wraps := over(n.prose, root.prose, wrapperShare) && over(n.letters, root.letters, 10)
	switch {
	case n.holds&holdsMain != 0, wrapsArticle(n), isSourceList(n) && n.headings(2) < 2 && n.tag != "nav":
		return true
	case n.hint == hintLandmark:
		// A consent dialog can outweigh a short page.
		return wraps && root.holds&holdsMain == 0
	case wraps:
		return true
	case n.tag == "button":
		return n.letters > maxButtonLetters || n.holds&holdsHeading != 0
	case n.traits&heading != 0:
		return n.tag == "h1"
	}
	fewLinks := !over(n.linked, n.letters, 20)
	return n.holds&holdsCode != 0 || fewLinks && (n.holds&holdsTitle != 0 || n.prose > essayLetters && n.hint == hintSuspect)
}

// wrapsArticle recognises an article that a site shows in a dialog over its feed.
// Sidebars and footers hold articles too, but none with the page's title.
func wrapsArticle(n *node) bool {
	if n.holds&holdsArticle == 0 {
		return false
	}
	return n.holds&holdsTitle != 0 || n.hint == hintFurniture || n.hint == hintLandmark && n.tag != "footer" && n.tag != "nav"
}

// narrowToMain drops what lies outside the main landmark, apart from a title
// that the landmark lacks.
func narrowToMain(root *node) {
	main := root.find(func(n *node) bool {
		return n.hint == hintMain && n.letters > 0 && (root.prose == 0 || over(n.prose, root.prose, mainShare))
	})
	if main == nil {
		return
	}
	path := pathTo(root, main)
	for i, parent := range path[:len(path)-1] {
		for child := range parent.children() {
			hasTitle := main.holds&holdsTitle == 0 && child.holds&holdsTitle != 0 && !over(child.linked, child.letters, 50)
			child.dropped = child != path[i+1] && !hasTitle && !wrapsArticle(child) && child.prose < main.prose/2+1
		}
	}
	measure(root)
}

// pathTo returns the nodes from n down to target, or nil if it is not under n.
func pathTo(n, target *node) []*node {
	if n == target {
		path := make([]*node, n.depth+1)
		path[n.depth] = n
		return path
	}
	for child := range n.children() {
		if path := pathTo(child, target); path != nil {
			path[n.depth] = n
			return path
		}
	}
	return nil
}

func restore(root *node, dropped []*node) {
	for _, n := range dropped {
		n.dropped = false
	}
	measure(root)
}

// over reports whether part is more than percent of whole.
func over(part, whole int32, percent int64) bool { return int64(part)*100 > int64(whole)*percent }
