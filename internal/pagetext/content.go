package pagetext

func dropVeiled(root *node) {
	measure(root)
	dropWhere(root, func(n *node) bool { return n.hint == hintVeiled && !over(n.letters, root.letters, 50) })
	measure(root)
}

func keepMainContent(root *node) {
	for _, h := range []hint{hintFurniture, hintSuspect, hintComments} {
		dropWhere(root, func(n *node) bool {
			return n.hint == h && !over(n.prose, root.prose, 50) && n.holds&(holdsMain) == 0
		})
		measure(root)
	}
	for n := root; ; {
		var best *node
		for c := range n.children() {
			if c.blocks > 0 && (over(c.prose, root.prose, 85) || c.holds&holdsMain != 0 && over(c.prose, root.prose, 50)) {
				best = c
			}
		}
		if best == nil {
			break
		}
		for c := range n.children() {
			c.dropped = c != best
		}
		n = best
	}
	measure(root)
}

func over(part, whole int32, percent int64) bool { return int64(part)*100 > int64(whole)*percent }

func dropWhere(parent *node, unwanted func(*node) bool) {
	for child := range parent.children() {
		if child.dropped = unwanted(child); !child.dropped && !isPreformatted(child.tag) {
			dropWhere(child, unwanted)
		}
	}
}
