package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/toolloop/toolloop/internal/text"
)

const maxNameBytes = 64

// CallID returns id if every service takes its characters and it is no longer
// than limit. Otherwise it returns a stand-in, always the same for one id.
func CallID(id string, limit int) string {
	if id != "" && len(id) <= limit && text.Name(id) == id {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return "call_" + hex.EncodeToString(sum[:12])
}

// ToolName makes a name that a model made up fit to be sent back. The services
// check names in the history too, so one bad name would fail every later step.
func ToolName(name string) string {
	return cmp.Or(text.Clip(text.Name(name), maxNameBytes), "unnamed")
}

// UserText stands in for a blank message, which several services reject.
func UserText(s string) string {
	if strings.TrimSpace(s) == "" {
		return "(empty message)"
	}
	return s
}
