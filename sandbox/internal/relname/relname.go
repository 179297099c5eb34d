// Package relname checks the names of files that enter or leave a sandbox.
package relname

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean returns the shortest form of a slash-separated name that stays in its
// folder. An error reads as the end of a sentence that starts with the name.
func Clean(name string) (string, error) {
	if len(name) > 512 {
		return "", errors.New("is longer than 512 bytes")
	}
	parts := strings.Split(name, "/")
	switch last := parts[len(parts)-1]; {
	case !utf8.ValidString(name):
		return "", errors.New("is not UTF-8")
	case strings.ContainsFunc(name, misleading):
		return "", errors.New("holds a control character or a backslash")
	case path.IsAbs(name) || slices.Contains(parts, ".."):
		return "", errors.New("leaves the working directory")
	case last == "" || last == ".":
		return "", errors.New("does not name a file")
	case slices.ContainsFunc(parts, func(part string) bool { return len(part) > 255 }):
		return "", errors.New("has a part longer than 255 bytes")
	}
	return path.Clean(name), nil
}

func misleading(r rune) bool {
	return r == '\\' || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
