package callview

import (
	"fmt"
	"strings"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// Facts returns what an approver should know beside a call's arguments. The names
// are our own words, and the values are not safe to print yet.
func Facts(p protocol.Pending) (facts []Field) {
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, Field{Name: name, Value: value})
		}
	}
	add("Requested by", p.RequestedBy)
	if len(p.Context) > 0 {
		add("Context", wire.PlainJSON(wire.Encode(p.Context)))
	}
	add("Asked by", p.Rule)
	for _, need := range p.Needs {
		add("Needs", need.String())
	}
	add("Granted by", strings.Join(p.GrantedBy, ", "))
	if f := p.Files; f != nil {
		add("Runs with", summarizeFiles(f))
	}
	return facts
}

func summarizeFiles(f *protocol.FileView) string {
	files, since := "files", "since the last approval"
	if f.Count == 1 {
		files = "file"
	}
	if f.Since.Workspace == "" {
		since = "by this run"
	}
	return fmt.Sprintf("%d %s (%d bytes), %d changed %s", f.Count, files, f.Bytes, f.ChangeCount, since)
}

// FileLines lists a call's changed files and then the others, and says how many
// it leaves out. The lines are not safe to print yet.
func FileLines(f *protocol.FileView) (lines []string) {
	changed, listed := map[string]bool{}, 0
	for _, change := range f.Changes {
		lines = append(lines, fmt.Sprintf("%-9s %s", change.Kind, change.Path))
		if changed[change.Path] = true; change.Kind != protocol.FileRemoved {
			listed++
		}
	}
	if more := f.ChangeCount - len(f.Changes); more > 0 {
		return append(lines, fmt.Sprintf("and %d more changes, among %d files", more, f.Count))
	}
	for _, path := range f.Paths {
		if !changed[path] {
			lines = append(lines, fmt.Sprintf("%-9s %s", "unchanged", path))
			listed++
		}
	}
	if more := f.Count - listed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, unchanged", more))
	}
	return lines
}
