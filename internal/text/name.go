package text

import "regexp"

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// Name replaces with _ every character that a tool's name cannot hold. The
// result is also safe as the name of a file.
func Name(s string) string { return notInName.ReplaceAllString(s, "_") }
