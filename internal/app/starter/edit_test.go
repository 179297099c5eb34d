package starter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatIsSavedBecomesArguments(t *testing.T) {
	for name, c := range map[string]struct{ arguments, opened, saved, want, refusal string }{
		"code":               {arguments: `{"code":"a\nb","n":1e400}`, opened: "a\nb", saved: "a\r\nc\r\n", want: `{"code":"a\nc\n","n":1e400}`},
		"code with CRLF":     {arguments: `{"code":"a\r\n"}`, opened: "a\r\n", saved: "b\r\n", want: `{"code":"b\r\n"}`},
		"a code that is not": {arguments: `{"code":7}`, opened: "{\n  \"code\": 7\n}\n", saved: `{"z":1, "code": 8}`, want: `{"code":8,"z":1}`},
		"a key twice":        {arguments: `{}`, opened: "{}\n", saved: `{"a":1,"a":2}`, refusal: "must be a JSON object"},
		"null":               {arguments: `{}`, opened: "{}\n", saved: `null`, refusal: "must be a JSON object"},
		"unchanged":          {arguments: `{}`, opened: "{}\n", saved: "{}\r\n", refusal: "unchanged"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDraft([]byte(c.arguments))
			assert.Equal(t, c.opened, d.text)
			arguments, err := d.arguments(c.saved)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
			}
			assert.Equal(t, c.want, string(arguments))
		})
	}
}
