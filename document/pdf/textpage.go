package pdf

import (
	"math"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// A textPage is the text that PDFium has found on a page. Its indexes count UTF-16 units.
//
// A character that cannot be measured has a zero position and is still text.
// If the engine has stopped, closing the page reports it.
type textPage struct {
	*file
	ref references.FPDF_TEXTPAGE
	// skipsChars is set when the text lacks some of the page's characters, those
	// that cannot be printed.
	skipsChars bool
}

type glyph struct {
	index int     // among the page's characters
	x, y  float64 // of its origin, rightwards and upwards as the text is read
	size  float64 // in points
	angle int     // in quarter turns
}

func (t textPage) charIndex(textIndex int) int {
	if !t.skipsChars {
		return textIndex
	}
	char, err := t.FPDFText_GetCharIndexFromTextIndex(&requests.FPDFText_GetCharIndexFromTextIndex{TextPage: t.ref, NTextIndex: textIndex})
	if err != nil {
		return textIndex
	}
	return char.CharIndex
}

func (t textPage) glyph(textIndex int) glyph {
	index := t.charIndex(textIndex)
	font, fontErr := t.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: t.ref, Index: index})
	origin, originErr := t.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: t.ref, Index: index})
	matrix, matrixErr := t.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: t.ref, Index: index})
	if fontErr != nil || originErr != nil || matrixErr != nil {
		return glyph{}
	}
	m := matrix.Matrix
	radians := math.Atan2(float64(m.B)*font.FontSize, float64(m.A)*font.FontSize)
	g := glyph{
		index: index,
		size:  math.Abs(font.FontSize) * math.Hypot(float64(m.C), float64(m.D)),
		angle: int(math.Round(radians/(math.Pi/2))) & 3,
	}
	g.x, g.y = upright(origin.X, origin.Y, g.angle)
	return g
}

// edges returns where a character starts and ends along a line that runs at an angle.
func (t textPage) edges(charIndex, angle int) (left, right float64) {
	box, err := t.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: t.ref, Index: charIndex})
	if err != nil {
		return 0, 0
	}
	a, _ := upright(float64(box.Rect.Left), float64(box.Rect.Bottom), angle)
	b, _ := upright(float64(box.Rect.Right), float64(box.Rect.Top), angle)
	return min(a, b), max(a, b)
}

func (g glyph) isAbove(other glyph) bool { return g.y > other.y+other.size/10 }

func (t textPage) fontSize(textIndex int) float64 {
	font, err := t.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: t.ref, Index: t.charIndex(textIndex)})
	if err != nil {
		return 0
	}
	return font.FontSize
}

// upright turns a point back by some quarter turns.
func upright(x, y float64, angle int) (float64, float64) {
	for range angle {
		x, y = y, -x
	}
	return x, y
}
