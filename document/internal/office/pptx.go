package office

import (
	"cmp"
	"slices"

	"github.com/toolloop/toolloop/document/internal/markdown"
)

// A slideReader converts a pptx file.
type slideReader struct {
	*Package
	authors map[string]string // by id
	layouts map[string]bool   // the layouts and masters that have been written
}

func (p *Package) writePresentation() {
	rels := p.relationships(p.main)
	r := slideReader{Package: p, authors: map[string]string{}, layouts: map[string]bool{"": true}}
	for _, part := range []string{rels.first("commentAuthors"), rels.first("authors")} {
		for _, author := range p.tree(part).elements() {
			r.authors[author.attr("id")] = author.attr("name")
		}
	}
	for i, id := range p.tree(p.main).child("sldIdLst").all("sldId") {
		if p.stopped() {
			return
		}
		p.transient(func() { r.writeSlide(i+1, rels.byID[id.relID()]) })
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
	r.writeLayout(rels.first("slideLayout"))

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
				r.out.Block(comment("", r.repeat(r.authors[post.attr("authorId")]), text))
			}
		}
	}
}

// writeLayout writes the fixed text of a layout and of its master, such as
// "Confidential", on the first slide that shows it.
func (r slideReader) writeLayout(part string) {
	for !r.layouts[part] {
		r.layouts[part] = true
		rels := r.relationships(part)
		for _, shape := range r.tree(part).all("sp") {
			if placeholder(shape) == "" {
				r.out.Block(r.shapeText(shape, rels))
			}
		}
		part = rels.first("slideMaster")
	}
}
