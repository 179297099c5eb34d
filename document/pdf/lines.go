package pdf

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"golang.org/x/text/unicode/norm"
)

// lineEndHyphen is what PDFium puts in place of a hyphen and the line break after it.
const lineEndHyphen = '\ufffe'

// A line runs on over a hyphenated word, so it may end lower than it starts.
type line struct {
	text        string
	first, last glyph
}

type glyph struct {
	y     float64 // of the baseline, upwards as the text is read
	size  float64 // in points
	angle int     // in quarter turns
}

// size is the smaller of the two, so that a drop capital makes no heading.
func (l line) size() float64 { return math.Round(2*min(l.first.size, l.last.size)) / 2 }

// lines returns a page's lines in the order in which they are drawn. A call into
// the engine is costly, so it measures only the ends of each line.
func (f *file) lines(ref requests.Page) ([]line, error) {
	loaded, err := f.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: ref})
	if err != nil {
		return nil, err
	}
	textPage := loaded.TextPage
	defer func() { _, _ = f.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: textPage}) }()
	chars, err := f.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: textPage})
	if err != nil || chars.Count <= 0 {
		return nil, err
	}
	all, err := f.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: textPage, Count: chars.Count})
	if err != nil {
		return nil, err
	}
	var lines []line
	offset, skipsChars := 0, utf16Len(all.Text) != chars.Count
	for raw := range strings.Lines(all.Text) {
		if text := strings.TrimSpace(raw); text != "" {
			start := offset + utf16Len(raw[:strings.Index(raw, text)])
			l := line{text: plain(text)}
			if l.first, err = f.glyph(textPage, start, skipsChars); err != nil {
				return nil, err
			}
			if l.last, err = f.glyph(textPage, start+utf16Len(text)-1, skipsChars); err != nil {
				return nil, err
			}
			lines = append(lines, l)
		}
		offset += utf16Len(raw)
	}
	return lines, nil
}

// glyph measures the character at an index of the page's text. When the text
// skips characters that cannot be printed, the index has to be translated.
func (f *file) glyph(textPage references.FPDF_TEXTPAGE, index int, skipsChars bool) (glyph, error) {
	if skipsChars {
		char, err := f.FPDFText_GetCharIndexFromTextIndex(&requests.FPDFText_GetCharIndexFromTextIndex{TextPage: textPage, NTextIndex: index})
		if err == nil {
			index = char.CharIndex
		}
	}
	font, err := f.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: textPage, Index: index})
	if err != nil {
		return glyph{}, err
	}
	origin, originErr := f.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: textPage, Index: index})
	matrix, matrixErr := f.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: textPage, Index: index})
	if originErr != nil || matrixErr != nil {
		return glyph{}, nil //nolint:nilerr // A line with no position is still text.
	}
	m := matrix.Matrix
	angle := math.Atan2(float64(m.B)*font.FontSize, float64(m.A)*font.FontSize)
	quarters := math.Round(angle / (math.Pi / 2))
	sin, cos := math.Sincos(quarters * math.Pi / 2)
	return glyph{
		y:     origin.Y*cos - origin.X*sin,
		size:  math.Abs(font.FontSize) * math.Hypot(float64(m.C), float64(m.D)),
		angle: int(quarters) & 3,
	}, nil
}

func utf16Len(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// plain spells a line as one would type it: words are joined over line ends, and
// ligatures and Arabic letter forms become their letters.
func plain(s string) string {
	var out strings.Builder
	runes := []rune(s)
	for i, r := range runes {
		switch {
		case r == lineEndHyphen:
			// The hyphen of "non-European" or "ISO-9001" is part of the word.
			if i+1 == len(runes) || !unicode.IsLower(runes[i+1]) && (i == 0 || !unicode.IsUpper(runes[i-1]) || !unicode.IsUpper(runes[i+1])) {
				out.WriteByte('-')
			}
		case r >= '\ufb00' && r <= '\ufdff' || r >= '\ufe70' && r <= '\ufefc' || unicode.Is(unicode.Radical, r):
			out.WriteString(norm.NFKC.String(string(r)))
		default:
			out.WriteRune(r)
		}
	}
	return norm.NFC.String(out.String())
}
