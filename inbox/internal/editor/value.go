package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolloop/toolloop/internal/schema"
	"github.com/toolloop/toolloop/internal/text"
)

func (f Field) parse() (any, error) {
	typed := f.Value
	if !utf8.ValidString(typed) {
		return nil, errors.New("is not UTF-8")
	}
	if f.Spelled {
		typed = unspell(typed)
	}
	switch f.Kind {
	case Text:
		return typed, nil
	case Lines:
		return append([]string{}, strings.FieldsFunc(typed, func(r rune) bool { return r == '\n' })...), nil
	}
	value, err := decode([]byte(typed))
	_, isNumber := value.(json.Number)
	_, isBoolean := value.(bool)
	switch {
	case f.Kind == Number && !isNumber:
		return nil, errors.New("must be a number, such as 1200 or 0.5")
	case f.Kind == Boolean && !isBoolean:
		return nil, errors.New("must be true or false")
	case err != nil:
		return nil, fmt.Errorf("is not valid JSON: %w", err)
	}
	return value, nil
}

// decode keeps every digit of a number, and refuses a repeated key.
func decode(data []byte) (value any, err error) {
	if _, err := schema.Canonical(data); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

func encode(value any, indent string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // All of it came from JSON.
	return strings.TrimSuffix(out.String(), "\n")
}

// spell writes out the characters that a person would miss or a browser would change.
// Text that only looks like such an escape has its bracket spelled, so that unspell is exact.
func spell(s string) (shown string, spelled bool) {
	if text.Visible(s) == s {
		return s, false
	}
	return text.Visible(strings.ReplaceAll(s, "<U+", "<U+003C>U+")), true
}

var escape = regexp.MustCompile(`<U\+[0-9A-F]{4,6}>`)

func unspell(shown string) string {
	return escape.ReplaceAllStringFunc(shown, func(match string) string {
		code, _ := strconv.ParseInt(match[len("<U+"):len(match)-1], 16, 32) // The pattern allows only digits.
		if !utf8.ValidRune(rune(code)) {
			return match
		}
		return string(rune(code))
	})
}
