// Package textenc turns a file as people save it into UTF-8 with \n line ends.
// It reads UTF-8 with or without a byte-order mark, UTF-16 and UTF-32 with one,
// and Windows-1252.
package textenc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// ErrBinary is the error for data that is not text.
var ErrBinary = errors.New("the content is binary, not text")

// Decode returns data as text, or an error that wraps [ErrBinary].
func Decode(data []byte) (string, error) {
	var r Reader
	if err := r.Reset(bytes.NewReader(data)); err != nil {
		return "", err
	}
	var text strings.Builder
	text.Grow(len(data))
	_, err := io.Copy(&text, &r)
	return text.String(), err
}

// byteOrderMark returns the size of the mark that head starts with and, unless
// that is none or UTF-8's, its encoding.
func byteOrderMark(head []byte) (size int, wide encoding.Encoding) {
	switch start := string(head[:min(4, len(head))]); {
	case strings.HasPrefix(start, "\xEF\xBB\xBF"):
		return 3, nil
	case start == "\xFF\xFE\x00\x00":
		return 4, utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case start == "\x00\x00\xFE\xFF":
		return 4, utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(start, "\xFF\xFE"):
		return 2, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(start, "\xFE\xFF"):
		return 2, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return 0, nil
}

// sniff judges a file by its head, whose last character is whole. It reports
// whether the text is Windows-1252. That is decided for the whole file, because
// a few of its sequences, such as the ß“ of German, are also valid UTF-8.
func sniff(head []byte) (windows1252 bool, err error) {
	if zeros := bytes.Count(head, []byte{0}); zeros > 0 {
		if zeros*3 > len(head) && !bytes.Contains(head, []byte{0, 0}) {
			return false, fmt.Errorf("%w: if it is UTF-16, it lacks a byte-order mark; save it as UTF-8", ErrBinary)
		}
		return false, fmt.Errorf("%w: it has a NUL byte", ErrBinary)
	}
	if utf8.Valid(head) {
		return false, nil
	}
	var invalid, multibyte, controls int
	for rest := head; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		switch {
		case size > 1:
			multibyte++
		case r == utf8.RuneError:
			invalid++
		case r < '\a' || r > '\r' && r < '\x1A' || r > '\x1B' && r < ' ':
			controls++
		}
		rest = rest[size:]
	}
	// One byte in 14 of compressed or random data is such a control.
	if controls*50 > len(head) {
		return false, fmt.Errorf("%w: it is not UTF-8 and has many control bytes", ErrBinary)
	}
	return invalid >= multibyte, nil
}
