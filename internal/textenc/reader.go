package textenc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

// Reader decodes a stream in constant memory. Its output is valid UTF-8 with \n
// line ends. Call Reset before Read.
type Reader struct {
	raw      *bufio.Reader
	text     io.Reader
	fallback fallback
}

// Reset starts on src, whose encoding may be nil. It reads the head of src, and
// returns an error that wraps [ErrBinary] if that is not text.
func (r *Reader) Reset(src io.Reader, named encoding.Encoding) error {
	if r.raw == nil {
		r.raw = bufio.NewReaderSize(nil, HeadBytes)
	}
	r.raw.Reset(src)
	r.fallback = fallback{}
	head, err := r.raw.Peek(HeadBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	format, err := FormatOf(head, named)
	if err != nil {
		return err
	}
	var decoder transform.Transformer = &r.fallback
	if format.Encoding != nil {
		decoder = format.Encoding.NewDecoder()
	}
	r.text = transform.NewReader(r.raw, transform.Chain(decoder, lineEnds{bareCR: format.BareCR}))
	_, err = r.raw.Discard(len(format.Mark))
	return err
}

func (r *Reader) Read(p []byte) (int, error) { return r.text.Read(p) }

// NotUTF8 reports whether a byte has been read as Windows-1252 for want of an encoding.
func (r *Reader) NotUTF8() bool { return r.fallback.used }

// fallback passes UTF-8 on, and reads any other byte as Windows-1252. That is
// right for Western text from Windows, and for a log with a few stray bytes.
type fallback struct {
	transform.NopResetter
	used bool
}

func (f *fallback) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	for nSrc < len(src) {
		if !atEOF && !utf8.FullRune(src[nSrc:]) {
			return nDst, nSrc, transform.ErrShortSrc
		}
		if len(dst)-nDst < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortDst
		}
		c, size := utf8.DecodeRune(src[nSrc:])
		if c == utf8.RuneError && size == 1 {
			c, f.used = charmap.Windows1252.DecodeByte(src[nSrc]), true
		}
		nDst, nSrc = nDst+utf8.EncodeRune(dst[nDst:], c), nSrc+size
	}
	return nDst, nSrc, nil
}

// lineEnds ends each line with \n.
type lineEnds struct {
	transform.NopResetter
	bareCR bool
}

func (l lineEnds) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for {
		plain, after, found := bytes.Cut(src[nSrc:], []byte{'\r'})
		n := copy(dst[nDst:], plain)
		nDst, nSrc = nDst+n, nSrc+n
		switch {
		case n < len(plain) || found && nDst == len(dst):
			return nDst, nSrc, transform.ErrShortDst
		case !found:
			return nDst, nSrc, nil
		case len(after) == 0 && !atEOF:
			return nDst, nSrc, transform.ErrShortSrc
		case len(after) > 0 && after[0] == '\n':
		case l.bareCR:
			dst[nDst], nDst = '\n', nDst+1
		default:
			dst[nDst], nDst = '\r', nDst+1
		}
		nSrc++
	}
}
