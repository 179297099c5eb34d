package pdf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/klippa-app/go-pdfium/enums"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"golang.org/x/sync/errgroup"

	"github.com/toolloop/toolloop/document"
	"github.com/toolloop/toolloop/document/internal/markdown"
)

const (
	maxPages = 50_000
	// Each instance has to start, and holds its own copy of the file.
	pagesPerInstance = 8
	maxInstances     = 4
	maxSharedBytes   = 16 << 20
)

// Markdown returns the text of a PDF, with a mark before each page.
func (e *Engine) Markdown(ctx context.Context, pdf []byte) (string, error) {
	var pages []page
	var total int
	var dynamicForm bool
	err := e.with(ctx, pdf, func(ctx context.Context, f *file) (err error) {
		total, dynamicForm = f.pages, f.isDynamicForm()
		pages, err = e.readPages(ctx, f, pdf)
		return err
	})
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(pages, page.hasText) && slices.ContainsFunc(pages, func(p page) bool { return p.picture }) {
		return "", fmt.Errorf("%w, with pictures of its pages (%d) and no text: run OCR on it, or get the original document", document.ErrScan, total)
	}
	var w markdown.Writer
	if dynamicForm {
		w.Block(markdown.Mark("this is a dynamic XFA form, whose fields cannot be read: print it to PDF from Adobe Reader"))
	}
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

// readPages shares a long file's pages among the slots that are idle, since the
// checks that make the engine interruptible also make it several times slower.
func (e *Engine) readPages(ctx context.Context, first *file, pdf []byte) ([]page, error) {
	pages := make([]page, min(first.pages, maxPages))
	var next, size atomic.Int64
	read := func(f *file) (err error) {
		for size.Load() < markdown.MaxBytes {
			i := int(next.Add(1) - 1)
			if i >= len(pages) {
				break
			}
			if pages[i], err = f.readPage(f.page(i)); errors.Is(err, pdfiumerrors.ErrPage) {
				pages[i] = page{damaged: true}
			} else if err != nil {
				next.Store(maxPages) // stops the others
				return err
			}
			size.Add(int64(pages[i].size()))
		}
		return nil
	}
	var others errgroup.Group
	for n := 1; n < min(len(pages)/pagesPerInstance, maxInstances) && len(pdf) <= maxSharedBytes && e.slots.TryAcquire(1); n++ {
		others.Go(func() error {
			defer e.slots.Release(1)
			return e.run(ctx, pdf, read)
		})
	}
	err := cmp.Or(read(first), others.Wait())
	return pages[:min(int(next.Load()), len(pages))], err
}

func (f *file) isDynamicForm() bool {
	form, err := f.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: f.ref})
	return err == nil && form.FormType == enums.FPDF_FORMTYPE_XFA_FULL
}
