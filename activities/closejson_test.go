package activities

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const unclosedSample = `{"a":[1,{"b\"]":"x,\\\u00e9}"},[],true],"c":{"d":null},"e":"end"}`

func TestEveryStartOfAnObjectClosesToAnObject(t *testing.T) {
	for end := 1; end < len(unclosedSample); end++ {
		closed := closeJSON(unclosedSample[:end])
		require.True(t, json.Valid(closed), "%s", closed)
		require.True(t, strings.HasPrefix(unclosedSample, strings.TrimRight(string(closed), `"]}`)), "%s", closed)
	}
	assert.Equal(t, `{"a":[1,{"b\"]":"x,\\"}]}`, string(closeJSON(`{"a":[1,{"b\"]":"x,\\\u00`)))
	assert.Equal(t, `"text"`, string(closeJSON(`"text`)))
}

func FuzzCloseJSON(f *testing.F) {
	for _, seed := range []string{unclosedSample[:20], `]`, `[{"a":`, `"\`, `tru`, `{]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) { require.True(t, json.Valid(closeJSON(start))) })
}
