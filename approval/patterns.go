package approval

import (
	"regexp"
	"strings"
)

// patterns is a pattern list, as ssh_config(5) defines it.
type patterns []pattern

type pattern struct {
	text     string
	negated  bool
	wildcard *regexp.Regexp // nil if text has no wildcard
}

var wildcards = strings.NewReplacer(`\\`, `\\`, `\*`, `.*`, `\?`, `.`)

// parsePatterns needs valid UTF-8.
func parsePatterns(list string) (parsed patterns) {
	for text := range strings.SplitSeq(list, ",") {
		var p pattern
		p.text, p.negated = strings.CutPrefix(text, "!")
		if strings.ContainsAny(p.text, "*?") {
			p.wildcard = regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(p.text)) + "$")
		}
		parsed = append(parsed, p)
	}
	return parsed
}

// match reports whether some pattern takes name in, and none excludes it.
func (list patterns) match(name string) (matched bool) {
	for _, p := range list {
		if p.text == name || p.wildcard != nil && p.wildcard.MatchString(name) {
			if p.negated {
				return false
			}
			matched = true
		}
	}
	return matched
}
