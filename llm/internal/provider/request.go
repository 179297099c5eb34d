package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolloop/toolloop/llm"
)

const maxNameBytes = 64

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// CallID returns id if every service takes its characters and it is no longer
// than limit. Otherwise it returns a stand-in, always the same for one id.
func CallID(id string, limit int) string {
	if id != "" && len(id) <= limit && !notInName.MatchString(id) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return "call_" + hex.EncodeToString(sum[:12])
}

// ToolName makes a name that a model made up fit to be sent back. The services
// check names in the history too, so one bad name would fail every later step.
func ToolName(name string) string {
	name = notInName.ReplaceAllString(name, "_")
	return cmp.Or(name[:min(len(name), maxNameBytes)], "unnamed")
}

// UserText stands in for a blank message, which several services reject.
func UserText(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty message)"
	}
	return text
}

// Schema returns a tool's schema as the SDKs take it, with the two keys that
// the services insist on. The values stay raw, which keeps the order of
// properties and the digits of numbers.
func Schema(tool llm.Tool) (map[string]any, error) {
	var fields map[string]json.RawMessage
	if len(tool.Schema) > 0 && json.Unmarshal(tool.Schema, &fields) != nil {
		return nil, &llm.Error{Kind: llm.Rejected, Message: fmt.Sprintf("the schema of tool %q is not a JSON object", tool.Name)}
	}
	schema := map[string]any{"type": "object", "properties": struct{}{}}
	for key, value := range fields {
		// Marshalling gives one spelling, whether or not the schema has been through a payload.
		value, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		schema[key] = json.RawMessage(value)
	}
	return schema, nil
}
