package workspace

import (
	"io/fs"
	"regexp"
	"strings"
	"unicode"
)

const (
	maxPathBytes = 1024
	maxNameBytes = 255
	maxDepth     = 32
)

var (
	// Windows opens a device for these names, in any folder and with any extension.
	deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)`)
	// Git runs what its folder's hooks and configuration name. On Windows that
	// folder is also git~1, and macOS skips invisible characters in a name.
	gitFolder = regexp.MustCompile(`(?i)^(\p{Cf}*\.\p{Cf}*g\p{Cf}*i\p{Cf}*t\p{Cf}*|git~1)$`)
)

// CheckPath returns an *Error unless a file may be written at path. Files are
// saved on other people's machines, so it refuses what is dangerous on any system.
func CheckPath(path string) error {
	switch {
	case len(path) > maxPathBytes:
		return invalid(path, "a path may have at most %d bytes", maxPathBytes)
	case path == "." || !fs.ValidPath(path):
		return invalid(path, `a path must be relative and in UTF-8, with no empty, "." or ".." part`)
	case strings.Count(path, "/") >= maxDepth:
		return invalid(path, "a path may have at most %d parts", maxDepth)
	case strings.ContainsAny(path, `\:`):
		return invalid(path, "a path may not hold a backslash or a colon")
	case strings.ContainsFunc(path, isControl):
		return invalid(path, "a path may not hold a control character")
	}
	for name := range strings.SplitSeq(path, "/") {
		switch {
		case len(name) > maxNameBytes:
			return invalid(path, "a name may have at most %d bytes", maxNameBytes)
		case strings.TrimRight(name, ". ") != name:
			return invalid(path, "a name may not end in a dot or a space")
		case deviceName.MatchString(name):
			return invalid(path, "%q is the name of a device on Windows", name)
		case gitFolder.MatchString(name):
			return invalid(path, "nothing may be written in .git")
		}
	}
	return nil
}

// isControl includes the characters that break a line or reorder it on a screen.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// prefixOf returns what every path beneath folder starts with.
func prefixOf(folder string) string {
	if folder == "." {
		return ""
	}
	return folder + "/"
}
