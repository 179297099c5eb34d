package toolsearch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxHintBytes bounds a hint's list, however many tools there are.
const maxHintBytes = 600

// Hint tells a model what there is to find: the names if they are few, and otherwise
// their first words, the commonest first. That word is an MCP server's name.
func Hint(names []string) string {
	if all := strings.Join(names, ", "); len(all) <= maxHintBytes {
		return all
	}
	groups := map[string][]string{}
	for _, name := range names {
		first, _, _ := strings.Cut(name, "_")
		groups[first] = append(groups[first], name)
	}
	hint, left := "", len(names)
	for _, first := range slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(len(groups[b])-len(groups[a]), strings.Compare(a, b))
	}) {
		group := groups[first]
		entry := fmt.Sprintf("%s_* (%d), ", first, len(group))
		if len(group) == 1 {
			entry = group[0] + ", "
		}
		if len(hint)+len(entry) > maxHintBytes {
			return fmt.Sprintf("%sand %d more", hint, left)
		}
		hint, left = hint+entry, left-len(group)
	}
	return strings.TrimSuffix(hint, ", ")
}
