package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

var fenced = regexp.MustCompile("(?s)^\\s*(`{3,}|~{3,})[ \t]*([\\w+#-]*)[ \t]*\r?\n(.*?)(`{3,}|~{3,})\\s*$")

// Unfence returns the language and content of s, if all of s is one fenced block of Markdown.
func Unfence(s string) (language, content string, ok bool) {
	match := fenced.FindStringSubmatch(s)
	if match == nil || match[1] != match[4] || strings.Contains("\n"+match[3], "\n"+match[1]) {
		return "", "", false
	}
	return match[2], match[3], true
}

var (
	// looseToken matches a string in either kind of quotes, a trailing comma, a
	// bare key, or one of Python's constants.
	looseToken = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\[{]\s*,|,\s*[\]}]|[A-Za-z_]\w*\s*:|\b(?:True|False|None)\b`)
	// stringPart matches what may have to be rewritten inside a string.
	stringPart = regexp.MustCompile(`(?s)\\u[0-9a-fA-F]{4}|\\.|["\x00-\x1f]`)
	// inlineFence is a fence on one line.
	inlineFence = regexp.MustCompile("(?s)^`+(?:json)?(.*?)`+$")
)

// readLoosely decodes JSON as weaker models write it. It never supplies an end
// that is missing, since the rest of the value may be missing too.
func readLoosely(written string) (value any, ok bool) {
	written = strings.TrimSpace(strings.TrimPrefix(written, "\uFEFF"))
	if _, content, ok := Unfence(written); ok {
		written = content
	} else {
		written = inlineFence.ReplaceAllString(written, "$1")
	}
	if !json.Valid([]byte(written)) {
		written = looseToken.ReplaceAllStringFunc(written, strictToken)
	}
	value, err := decode([]byte(written))
	return value, err == nil
}

func strictToken(token string) string {
	switch first, last := token[0], len(token)-1; {
	case first == '"' || first == '\'':
		return strictString(token[1:last], first)
	case first == ',':
		return token[last:]
	case token[last] == ':':
		return `"` + strings.TrimSpace(token[:last]) + `":`
	case token == "None":
		return "null"
	}
	return strings.ToLower(token)
}

// strictString escapes control characters. It also doubles backslashes that
// escape nothing, as in "\d+", but only if the string has no true escape: in
// "C:\docs\new" there is no telling what \n is.
func strictString(content string, quote byte) string {
	isEscape := func(part string) bool {
		return part[0] == '\\' && (len(part) == len(`\u0000`) || strings.ContainsAny(part[1:], `"'\/bfnrt`))
	}
	literal := true
	for _, part := range stringPart.FindAllString(content, -1) {
		literal = literal && !isEscape(part)
	}
	return `"` + stringPart.ReplaceAllStringFunc(content, func(part string) string {
		switch {
		case len(part) == 1:
			return fmt.Sprintf(`\u%04x`, part[0])
		case part == `\'` && quote == '\'':
			return "'"
		case literal:
			return `\` + part
		}
		return part
	}) + `"`
}
