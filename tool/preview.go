package tool

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/internal/text"
)

const maxPreviewBytes = 80

// preamble matches the lines that most programs begin with.
var preamble = regexp.MustCompile(`^(?:(?:import |from \S+ import |set -|#!).*\n|\s*\n)+`)

// preview gives the required arguments, then the others with their names. If it
// leaves anything out it ends in a digest, so that different calls look different.
func preview(required []string, fields map[string]json.RawMessage, canonical json.RawMessage) string {
	var parts []string
	whole := true
	add := func(label string, raw json.RawMessage) {
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // Only a string loses its quotes.
		if rest := preamble.ReplaceAllString(value, ""); rest != value && rest != "" {
			value, whole = "…"+rest, false
		}
		parts = append(parts, text.Line(label+strings.TrimPrefix(value, "https://"), 2*maxPreviewBytes))
	}
	for _, name := range required {
		add("", fields[name])
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(required, name) {
			add(name+"=", fields[name])
		}
	}
	if line := strings.Join(parts, " "); whole && len(line) <= maxPreviewBytes {
		return line
	}
	digest := fmt.Sprintf(" #%.2x", sha256.Sum256(canonical))
	return fitParts(parts, maxPreviewBytes-len(digest)) + digest
}

// fitParts shortens the longest parts first, so that a long path cannot push out an offset.
func fitParts(parts []string, maxBytes int) string {
	const shortest = 24
	line := strings.Join(parts, " ")
	for width := maxBytes; len(line) > maxBytes && width >= shortest; width-- {
		for i, part := range parts {
			parts[i] = text.Line(part, width)
		}
		line = strings.Join(parts, " ")
	}
	return text.Line(line, maxBytes)
}
