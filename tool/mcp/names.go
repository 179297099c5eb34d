package mcp

import (
	"crypto/sha256"
	"fmt"

	"github.com/toolloop/toolloop/internal/text"
)

const maxNameBytes = 64

// localNames maps distinct names of the server's to distinct names that every
// provider accepts, whatever their order. A name that is valid as it stands is
// kept. One that is too long or would clash gets a hash as its suffix. If that
// clashes too, as a hostile server can arrange, it is left out of the map.
func localNames(prefix string, remote []string) map[string]string {
	plain := func(name string) string { return prefix + "_" + text.Name(name) }
	wanted := map[string]int{}
	for _, name := range remote {
		wanted[plain(name)]++
	}
	local := map[string]string{}
	hashed := map[string][]string{}
	for _, name := range remote {
		candidate := plain(name)
		if len(candidate) <= maxNameBytes && (wanted[candidate] == 1 || candidate == prefix+"_"+name) {
			local[name] = candidate
			continue
		}
		digest := sha256.Sum256([]byte(name))
		suffix := fmt.Sprintf("_%x", digest[:4])
		candidate = text.Clip(candidate, maxNameBytes-len(suffix)) + suffix
		hashed[candidate] = append(hashed[candidate], name)
	}
	for candidate, names := range hashed {
		if len(names) == 1 && wanted[candidate] == 0 {
			local[names[0]] = candidate
		}
	}
	return local
}
