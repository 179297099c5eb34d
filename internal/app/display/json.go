package display

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/toolloop/toolloop/internal/text"
)

// JSON writes a value on one line.
func JSON[T any](w io.Writer, value T) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, EscapeJSON(line.String()))
	return err
}

// EscapeJSON writes as \u escapes the characters that JSON allows raw and a
// terminal would act on or hide. The value is unchanged.
func EscapeJSON(encoded string) string {
	var out strings.Builder
	for _, r := range encoded {
		if r < utf8.RuneSelf-1 || text.Visible(string(r)) == string(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
