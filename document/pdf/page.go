package pdf

import (
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"
)

const (
	// A scanner or a fax may stamp this much text on a page.
	stampBytes = 120 + 2*cellOverhead
	// cellOverhead is charged for each cell, so that tiny ones are bounded too.
	cellOverhead = 32
)

type page struct {
	lines       []line
	annotations []string
	picture     bool // what the page shows is mostly not text
	damaged     bool
}

func (p page) hasText() bool { return len(p.lines)+len(p.annotations) > 0 }

func (p page) size() (bytes int) {
	for _, l := range p.lines {
		for _, c := range l.cells {
			bytes += len(c.text) + cellOverhead
		}
	}
	for _, a := range p.annotations {
		bytes += len(a)
	}
	return bytes
}

func (f *file) readPage(ref requests.Page) (p page, err error) {
	// Annotations come first, because reading them may add to the page's text.
	if p.annotations, err = f.annotations(ref); err != nil {
		return p, err
	}
	if p.lines, err = f.lines(ref); err != nil {
		return p, err
	}
	p.lines = readingOrder(p.lines)
	if p.size() <= stampBytes {
		p.picture, err = f.isPicture(ref, len(p.lines) > 0)
	}
	return p, err
}

// isPicture reports whether an image covers most of a page that has little
// text. With no text, any image counts, and so do letters drawn as outlines.
func (f *file) isPicture(ref requests.Page, hasText bool) (bool, error) {
	const manyObjects = 50
	objects, err := f.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: ref})
	if err != nil {
		return false, err
	}
	size, err := f.GetPageSize(&requests.GetPageSize{Page: ref})
	if err != nil {
		return false, err
	}
	var covered float64
	for i := range min(objects.Count, manyObjects) {
		object, err := f.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: ref, Index: i})
		if err != nil {
			return false, err
		}
		kind, err := f.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
		if err != nil || kind.Type != enums.FPDF_PAGEOBJ_IMAGE && (hasText || kind.Type != enums.FPDF_PAGEOBJ_FORM) {
			continue
		}
		if box, err := f.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject}); err == nil {
			covered += float64((box.Right - box.Left) * (box.Top - box.Bottom))
		}
	}
	return covered > size.Width*size.Height/2 || !hasText && (covered > 0 || objects.Count >= manyObjects), nil
}
