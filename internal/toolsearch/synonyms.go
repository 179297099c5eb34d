package toolsearch

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed synonyms.txt
var synonymLines string

// synonyms maps a term to all that share a line with it.
var synonyms = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(synonymLines) {
		line, _, _ = strings.Cut(line, "#")
		group := terms(line)
		for _, term := range group {
			all[term] = append(all[term], group...)
		}
	}
	return all
})
