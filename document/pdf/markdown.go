package pdf

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/toolloop/toolloop/document"
	"github.com/toolloop/toolloop/document/internal/markdown"
)

const (
	maxPages = 50_000
	// A scanner or a fax may stamp this many bytes of text on a page.
	stampBytes = 120
	// lineOverhead is charged for each line, so that tiny ones are bounded too.
	lineOverhead = 8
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
		bytes += len(l.text) + lineOverhead
	}
	for _, a := range p.annotations {
		bytes += len(a)
	}
	return bytes
}

// Markdown returns the text of a PDF, with a mark before each page.
func (e *Engine) Markdown(ctx context.Context, pdf []byte) (string, error) {
	var pages []page
	var total int
	err := e.with(ctx, pdf, func(f *file) (err error) {
		total = f.pages
		pages, err = f.readPages()
		return err
	})
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(pages, page.hasText) && slices.ContainsFunc(pages, func(p page) bool { return p.picture }) {
		return "", fmt.Errorf("%w, with pictures of its pages (%d) and no text: run OCR on it, or get the original document", document.ErrScan, total)
	}
	var w markdown.Writer
	levels := headingLevels(pages)
	for i, p := range pages {
		w.Block(markdown.Mark("page %d", i+1))
		switch {
		case p.damaged:
			w.Block(markdown.Mark("this page is damaged and cannot be read"))
		case p.picture:
			w.Block(markdown.Mark("this page is a scan or a picture: any words in the picture need OCR"))
		}
		writeLines(&w, p.lines, levels)
		for _, annotation := range p.annotations {
			w.Block(annotation)
		}
	}
	if len(pages) < total {
		w.Block(markdown.Mark("pages %d to %d are left out: the document is too long", len(pages)+1, total))
	}
	return w.String(), nil
}

func (f *file) readPages() ([]page, error) {
	var pages []page
	for size := 0; len(pages) < min(f.pages, maxPages) && size < markdown.MaxBytes; {
		p, err := f.readPage(f.page(len(pages)))
		if errors.Is(err, pdfiumerrors.ErrPage) {
			p = page{damaged: true}
		} else if err != nil {
			return nil, err
		}
		pages = append(pages, p)
		size += p.size()
	}
	return pages, nil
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
