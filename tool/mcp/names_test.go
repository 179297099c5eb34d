package mcp

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLocalNames(t *testing.T) {
	long := strings.Repeat("x", 127)
	names := localNames("s", []string{"get-sum", "files.read", "a.b", "a_b", long + "1", long + "2"})
	assert.Equal(t, "s_get-sum", names["get-sum"])
	assert.Equal(t, "s_files_read", names["files.read"])
	assert.Equal(t, "s_a_b", names["a_b"])
	assert.Equal(t, "s_a_b_2e7336dc", names["a.b"], "recorded histories hold such names")
	assert.Regexp(t, `^s_x{53}_[0-9a-f]{8}$`, names[long+"1"])
	assert.NotEqual(t, names[long+"1"], names[long+"2"])
}

func TestNameBuiltToClashIsNotOfferedTwice(t *testing.T) {
	const object = `{"type":"object"}`
	r := offering(t, withSchema("a.b", object), withSchema("a_b", object), withSchema("a_b_2e7336dc", object))
	assert.Equal(t, []string{"s_a_b", "s_a_b_2e7336dc"}, namesOf(r.connect()))
	assert.Contains(t, r.logged(), `tool=a.b reason="its name clashes`)
}

func TestLocalNamesAreValidDistinctAndIndependentOfOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", ".", "_", "/", "é", "\xff", " ", strings.Repeat("long", 8)}
	for range 100 {
		distinct := map[string]bool{}
		for range 30 {
			name := ""
			for range random.IntN(5) {
				name += pieces[random.IntN(len(pieces))]
			}
			distinct[name] = true
		}
		remote := slices.Sorted(maps.Keys(distinct))
		names := localNames("srv", remote)
		require.Len(t, slices.Compact(slices.Sorted(maps.Values(names))), len(remote))
		for _, name := range names {
			require.Regexp(t, `^srv_[A-Za-z0-9_-]{0,60}$`, name)
		}
		slices.Reverse(remote)
		require.Equal(t, names, localNames("srv", remote))
	}
}
