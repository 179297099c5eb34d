package textenc

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// chunkBytes is how much is decoded at a time. The first chunk alone decides
// how a file is read, so every page of it is read the same way.
const chunkBytes = 64 << 10

// Reader decodes a stream in constant memory. Its output is valid UTF-8: a stray
// byte in a UTF-8 file is taken as Windows-1252. Call Reset before Read.
type Reader struct {
	src         io.Reader
	srcErr      error
	windows1252 bool
	// bareCR means that \r alone ends lines. In other files it stays as it is.
	bareCR bool

	raw     []byte // from src
	taken   int    // how much of raw has been decoded
	decoded []byte // room for a chunk that changes size
	ready   []byte // decoded and not yet read
}

// Reset starts on src and keeps the buffers. It reads the head of src, and
// returns an error that wraps [ErrBinary] if that is not text.
func (r *Reader) Reset(src io.Reader) error {
	if r.raw == nil {
		r.raw = make([]byte, 0, chunkBytes)
	}
	*r = Reader{src: src, raw: r.raw[:0], decoded: r.decoded}
	r.fill()
	mark, wide := byteOrderMark(r.raw)
	if wide != nil && !r.failed() {
		r.src = wide.NewDecoder().Reader(io.MultiReader(bytes.NewReader(bytes.Clone(r.raw[mark:])), src))
		r.raw, r.srcErr = r.raw[:0], nil
		r.fill()
	} else {
		r.taken = mark
	}
	if r.failed() {
		return r.srcErr
	}
	head := r.raw[r.taken:r.decodable()]
	windows1252, err := sniff(head)
	r.windows1252 = windows1252 && mark == 0
	r.bareCR = bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
	if err == nil {
		r.decode()
	}
	return err
}

func (r *Reader) failed() bool { return r.srcErr != nil && !errors.Is(r.srcErr, io.EOF) }

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.srcErr != nil {
			return 0, r.srcErr
		}
		r.fill()
		r.decode()
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (r *Reader) fill() {
	size := copy(r.raw, r.raw[r.taken:])
	for size < chunkBytes && r.srcErr == nil {
		var n int
		n, r.srcErr = r.src.Read(r.raw[size:chunkBytes])
		size += n
	}
	r.raw, r.taken = r.raw[:size], 0
}

// decodable returns the length of raw without a last \r or part of a character,
// whose meaning depends on the next chunk.
func (r *Reader) decodable() int {
	end := len(r.raw)
	if r.srcErr != nil {
		return end
	}
	if r.raw[end-1] == '\r' {
		return end - 1
	}
	for start := end - 1; start > end-utf8.UTFMax; start-- {
		if !utf8.FullRune(r.raw[start:]) {
			return start
		}
	}
	return end
}

func (r *Reader) decode() {
	end := r.decodable()
	chunk := r.raw[r.taken:end]
	r.taken = end
	if r.windows1252 || !utf8.Valid(chunk) {
		chunk = r.toUTF8(chunk)
	}
	r.ready = r.toLF(chunk)
}

func (r *Reader) toUTF8(chunk []byte) []byte {
	out := r.decoded[:0]
	for len(chunk) > 0 {
		c, size := utf8.DecodeRune(chunk)
		if c >= utf8.RuneSelf && (r.windows1252 || size == 1) {
			c, size = charmap.Windows1252.DecodeByte(chunk[0]), 1
		}
		out, chunk = utf8.AppendRune(out, c), chunk[size:]
	}
	r.decoded = out
	return out
}

// toLF works in place.
func (r *Reader) toLF(chunk []byte) []byte {
	size := bytes.IndexByte(chunk, '\r')
	if size < 0 {
		return chunk
	}
	for rest, more := chunk[size+1:], true; more; {
		if len(rest) == 0 || rest[0] != '\n' {
			chunk[size] = '\r'
			if r.bareCR {
				chunk[size] = '\n'
			}
			size++
		}
		var part []byte
		part, rest, more = bytes.Cut(rest, []byte{'\r'})
		size += copy(chunk[size:], part)
	}
	return chunk[:size]
}
