package text

import "regexp/syntax"

// RegexpSize estimates how many instructions a pattern compiles to, without compiling it.
func RegexpSize(pattern *syntax.Regexp) int {
	size := 1
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		size += RegexpSize(part)
	}
	return size * max(1, pattern.Min, pattern.Max)
}
