package callview

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/toolloop/toolloop/internal/text"
)

// Markdown renders arguments so that nothing in them can leave its code block
// or span. It shows about maxBytes of them, and reports whether that was all.
func Markdown(arguments json.RawMessage, maxBytes int) (markdown string, whole bool) {
	var out strings.Builder
	for _, field := range Fields(arguments) {
		left := maxBytes - out.Len() - len(field.Name)
		if left <= 0 || !field.Block && len(field.Value) > left {
			return out.String(), false
		}
		if !field.Block {
			fmt.Fprintf(&out, "%s: %s\n\n", text.CodeSpan(field.Name), text.CodeSpan(field.Value))
			continue
		}
		shown := text.Clip(field.Value, left)
		fmt.Fprintf(&out, "%s:\n\n%s\n\n", text.CodeSpan(field.Name), strings.TrimSuffix(text.CodeBlock(field.Language, shown), "\n"))
		if shown != field.Value {
			return out.String(), false
		}
	}
	return out.String(), true
}
