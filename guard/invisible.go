package guard

import (
	"unicode/utf8"

	"github.com/toolloop/toolloop/internal/text"
)

// StripInvisible returns a guard that removes characters that a model reads and
// a person does not see: Unicode tags, bidi controls, zero-width characters and
// stray variation selectors. Emoji, the flags of England, Scotland and Wales,
// and the joiners of Persian, Indic and similar scripts stay whole.
//
// Put it before [RedactSecrets], which does not know a secret with such a
// character inside.
func StripInvisible() Guard { return editor(invisibleRuns) }

func invisibleRuns(_, s string) []edit {
	var edits []edit
	for start, end := text.NextInvisible(s, 0); start < end; start, end = text.NextInvisible(s, end) {
		ed := edit{start: start, end: end}
		if prev, size := utf8.DecodeLastRuneInString(s[:start]); prev == utf8.RuneError && size > 0 {
			// Closing the gap could join two halves into a new invisible character.
			ed.text = string(utf8.RuneError)
		}
		edits = append(edits, ed)
	}
	return edits
}
