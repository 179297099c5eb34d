package confine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIsShortName(t *testing.T) {
	for name, want := range map[string]bool{
		"env~1": true, "server~2.pem": true, "ab12c~10": true,
		"notes.txt": false, "notes~": false, "~$draft.doc": false, "release-notes~1.txt": false, "a.txt~1": false,
	} {
		assert.Equal(t, want, isShortName(name), name)
	}
}
