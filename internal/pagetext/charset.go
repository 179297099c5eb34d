package pagetext

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

var xmlDeclaration = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)`)

// decode returns body as valid UTF-8 with no byte order mark. The result may
// share body's memory.
func decode(body []byte, headerCharset string, f format) []byte {
	enc, body := cutByteOrderMark(body)
	if enc == nil {
		enc = chooseEncoding(body, headerCharset, f)
	}
	if enc != unicode.UTF8 {
		if decoded, err := enc.NewDecoder().Bytes(body); err == nil {
			// A character that the download cut in half decodes as U+FFFD.
			body = bytes.TrimSuffix(decoded, []byte("\uFFFD"))
		}
	}
	if body = trimCutRune(body); utf8.Valid(body) {
		return body
	}
	return bytes.ToValidUTF8(body, []byte("\uFFFD"))
}

func cutByteOrderMark(body []byte) (encoding.Encoding, []byte) {
	for _, mark := range [...]struct{ bytes, charset string }{
		{"\xef\xbb\xbf", "utf-8"}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"},
	} {
		if rest, found := bytes.CutPrefix(body, []byte(mark.bytes)); found {
			return lookupEncoding(mark.charset), rest
		}
	}
	return nil, body
}

func chooseEncoding(body []byte, headerCharset string, f format) encoding.Encoding {
	enc := lookupEncoding(headerCharset)
	if enc == nil {
		enc = declaredEncoding(body, f)
	}
	// Servers label UTF-8 as Latin-1 or ASCII by default, so that label is
	// worth no more than none. Real Latin-1 is almost never valid UTF-8.
	if enc != nil && enc != charmap.Windows1252 {
		return enc
	}
	whole := body
	if trimmed := trimCutRune(body); len(body)-len(trimmed) > 1 || hasNonASCII(trimmed) {
		whole = trimmed
	}
	if utf8.Valid(whole) || enc == nil && mostlyUTF8(whole) {
		return unicode.UTF8
	}
	return charmap.Windows1252
}

// lookupEncoding returns nil for an unknown label, and for the labels that
// browsers decode to a single U+FFFD.
func lookupEncoding(label string) encoding.Encoding {
	enc, err := htmlindex.Get(label)
	if err != nil || enc == encoding.Replacement {
		return nil
	}
	return enc
}

// declaredEncoding reads the body's own <meta> tag or XML declaration.
func declaredEncoding(body []byte, f format) encoding.Encoding {
	start := body[:min(len(body), sniffBytes)]
	var label string
	if f.isHTML(body) {
		// A late <meta> is worth looking for only if UTF-8 does not fit.
		if utf8.Valid(trimCutRune(body)) {
			body = start
		}
		label = metaCharset(body)
	}
	if label == "" && f != formatText {
		if match := xmlDeclaration.FindSubmatch(start); match != nil {
			label = string(match[1])
		}
	}
	enc := lookupEncoding(label)
	// A declaration that could be read as ASCII is not in UTF-16.
	if name, _ := htmlindex.Name(enc); strings.HasPrefix(name, "utf-16") {
		return unicode.UTF8
	}
	return enc
}

func metaCharset(body []byte) string {
	for tokens := newScanner(body); tokens.next() != html.ErrorToken; {
		if tokens.tag != "meta" {
			continue
		}
		attrs := tokens.attributes()
		label := attrs.charset
		if label == "" && strings.EqualFold(attrs.httpEquiv, "content-type") {
			label = charsetIn(attrs.content)
		}
		if lookupEncoding(label) != nil {
			return label
		}
	}
	return ""
}

// trimCutRune drops an unfinished UTF-8 sequence from the end of text.
func trimCutRune(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

func hasNonASCII(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// mostlyUTF8 reports whether text is UTF-8 with a few stray bytes.
func mostlyUTF8(text []byte) bool {
	var good, bad int
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size > 1 {
			good++
		} else if r == utf8.RuneError {
			bad++
		}
		text = text[size:]
	}
	return good > bad
}
