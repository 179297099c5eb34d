package office

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/document/internal/markdown"
)

// A slideReader converts a pptx file.
type slideReader struct {
	*Package
	authors map[string]string // by id
	layouts map[string]string // the text of each, by part
}

func (p *Package) writePresentation() {
	rels := p.relationships(p.main)
	r := slideReader{Package: p, authors: map[string]string{}, layouts: map[string]string{}}
	for _, part := range []string{rels.first("commentAuthors"), rels.first("authors")} {
		for _, author := range p.tree(part).elements() {
			r.authors[author.attr("id")] = author.attr("name")
		}
	}
	for i, id := range p.tree(p.main).child("sldIdLst").all("sldId") {
		if p.stopped() {
			return
		}
		p.withTemporaryNodes(func() { r.writeSlide(i+1, rels.byID[id.relID()]) })
	}
}

func (r slideReader) writeSlide(number int, part string) {
	slide, rels := r.tree(part), r.relationships(part)
	r.out.Block(markdown.Mark("slide %d", number))
	if !r.has(part, "slide") {
		return
	}
	if show := slide.attr("show"); show != "" && !isTrue(show) {
		r.out.Block(markdown.Mark("this slide is hidden"))
	}
	shapes := slide.child("cSld", "spTree").elements()
	if i := slices.IndexFunc(shapes, isTitle); i > 0 {
		shapes = slices.Concat(shapes[i:i+1], shapes[:i], shapes[i+1:])
	}
	for _, text := range r.shapes(nil, &node{children: shapes}, rels) {
		r.out.Block(text)
	}
	if showsMaster(slide) {
		r.out.Block(r.layoutText(rels.first("slideLayout")))
	}

	notes := rels.first("notesSlide")
	notesRels := r.relationships(notes)
	for _, shape := range r.tree(notes).all("sp") {
		if role := placeholder(shape); role == "body" || role == "" {
			if text := r.textBody(shape, notesRels, false); text != "" {
				r.out.Block("Speaker notes: " + text)
			}
		}
	}
	for _, part := range rels.all("comments") {
		for _, c := range r.tree(part).all("cm") {
			for _, post := range append([]*node{c}, c.all("reply")...) {
				text := cmp.Or(post.child("text").content(), r.textBody(post.child("txBody"), relationships{}, false))
				r.out.Block(comment("", r.countRepeated(r.authors[post.attr("authorId")]), text))
			}
		}
	}
}

// layoutText returns the fixed text that a layout and its master put on a slide,
// such as "Confidential".
func (r slideReader) layoutText(part string) string {
	if text, ok := r.layouts[part]; ok {
		return text
	}
	var lines []string
	for _, source := range []string{part, r.relationships(part).first("slideMaster")} {
		root := r.tree(source)
		for _, shape := range root.all("sp") {
			if text := r.shapeText(shape, relationships{}); text != "" && placeholder(shape) == "" {
				lines = append(lines, text)
			}
		}
		if !showsMaster(root) {
			break
		}
	}
	r.layouts[part] = strings.Join(lines, "\n")
	return r.layouts[part]
}

func showsMaster(n *node) bool { return isTrue(cmp.Or(n.attr("showMasterSp"), "1")) }
