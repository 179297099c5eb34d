package pdf

import (
	"context"
	"fmt"
	"image"
	"image/draw"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/requests"
)

// RenderPage draws a page, counted from 1, on white. The image's longer side is
// maxSide pixels. It also says how many pages there are.
func (e *Engine) RenderPage(ctx context.Context, pdf []byte, page, maxSide int) (img image.Image, pages int, err error) {
	err = e.with(ctx, pdf, func(_ context.Context, f *file) error {
		if pages = f.pages; page < 1 || page > pages {
			return failure{message: fmt.Sprintf("the PDF has no page %d: its pages are 1 to %d", page, pages)}
		}
		rendered, err := f.RenderPageInPixels(&requests.RenderPageInPixels{
			Page: f.page(page - 1), Width: maxSide, Height: maxSide, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT,
		})
		if err != nil {
			return err
		}
		// The pixels are copied, or the image would keep the instance's whole memory alive.
		source := rendered.Result.RenderedImage
		paper := image.NewRGBA(source.Bounds().Intersect(image.Rect(0, 0, maxSide, maxSide)))
		draw.Draw(paper, paper.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(paper, paper.Rect, source, image.Point{}, draw.Over)
		img = paper
		return nil
	})
	if err != nil {
		return nil, pages, err
	}
	return img, pages, nil
}
