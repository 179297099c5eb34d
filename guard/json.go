package guard

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// encoding/json cannot say where in its input a decoded character came from,
// which an edit that leaves all other bytes alone has to know.

var errNotJSON = errors.New("the text of a tool call or result is not JSON")

// literal is one string of a JSON document.
type literal struct {
	start, end int // of what is between the quotes
	value      string
	// object identifies the object of which this is a key. It is 0 for a value.
	object int
}

// literals lists the strings of doc in order. It does not check the grammar,
// only that no text can sit outside them.
func literals(doc string) ([]literal, error) {
	var found []literal
	var objects []int
	for i := 0; i < len(doc); i++ {
		switch c := doc[i]; c {
		case '"':
			lit, err := readLiteral(doc, i+1)
			if err != nil {
				return nil, err
			}
			found, i = append(found, lit), lit.end
		case '{':
			objects = append(objects, i+1)
		case '}':
			if len(objects) == 0 {
				return nil, errNotJSON
			}
			objects = objects[:len(objects)-1]
		case ':':
			if len(objects) == 0 || len(found) == 0 {
				return nil, errNotJSON
			}
			found[len(found)-1].object = objects[len(objects)-1]
		default:
			if strings.IndexByte(",[]0123456789 \n\r\t+-.Etruefalsn", c) < 0 {
				return nil, errNotJSON
			}
		}
	}
	return found, nil
}

func readLiteral(doc string, start int) (literal, error) {
	for end := start; ; end++ {
		next := strings.IndexByte(doc[end:], '"')
		if next < 0 {
			return literal{}, errNotJSON
		}
		end += next
		raw := doc[start:end]
		if backslashes := len(raw) - len(strings.TrimRight(raw, `\`)); backslashes%2 == 0 {
			value, err := unescape(raw)
			return literal{start: start, end: end, value: value}, err
		}
	}
}

func unescape(raw string) (string, error) {
	next := strings.IndexByte(raw, '\\')
	if next < 0 {
		return raw, nil
	}
	var value strings.Builder
	value.Grow(len(raw))
	for ; next >= 0; next = strings.IndexByte(raw, '\\') {
		r, size := readEscape(raw[next:])
		if size == 0 {
			return "", errNotJSON
		}
		value.WriteString(raw[:next])
		value.WriteRune(r)
		raw = raw[next+size:]
	}
	value.WriteString(raw)
	return value.String(), nil
}

// readEscape decodes the escape that s starts with. The size of a bad one is 0.
func readEscape(s string) (r rune, size int) {
	if i := strings.IndexByte(`n"\t/rbf`, s[1]); i >= 0 {
		return rune("\n\"\\\t/\r\b\f"[i]), 2
	}
	r, ok := readCodeUnit(s)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	low, _ := readCodeUnit(s[6:])
	if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
		return pair, 12
	}
	return utf8.RuneError, 6
}

func readCodeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}

// skipDecoded returns the place in doc that is n decoded bytes after from.
func skipDecoded(doc string, from, n int) int {
	for n > 0 {
		if doc[from] != '\\' {
			from, n = from+1, n-1
			continue
		}
		r, size := readEscape(doc[from:])
		from, n = from+size, n-utf8.RuneLen(r)
	}
	return from
}
