package builtin

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/tool"
)

type readArguments struct {
	Path   string `json:"path" jsonschema:"the file, relative to the root"`
	Offset int    `json:"offset,omitempty" jsonschema:"the first line, from 1"`
	Limit  int    `json:"limit,omitempty" jsonschema:"the most lines to return"`
	Column int    `json:"column,omitempty" jsonschema:"next_column of the last result, to go on inside a very long line"`
}

type listArguments struct {
	Path      string `json:"path,omitempty" jsonschema:"the directory; the root by default"`
	Pattern   string `json:"pattern,omitempty" jsonschema:"a glob such as *.md or docs/**/*.csv"`
	Recursive bool   `json:"recursive,omitempty"`
	Offset    int    `json:"offset,omitempty" jsonschema:"next_offset of the last result"`
}

type grepArguments struct {
	Pattern string `json:"pattern" jsonschema:"a regular expression (RE2); start it with (?i) to ignore case"`
	Path    string `json:"path,omitempty" jsonschema:"a file or directory; the root by default"`
}

// FilesOptions say what the file tools can read.
type FilesOptions struct {
	// Root may be nil if the policy sends calls to another worker's task queue.
	Root *confine.Root
}

// Files returns read_file, list_files and search_files over one root. With an
// instance name, such as "hr", they are hr_read_file and so on. What they return
// is private, and a call is read-only.
func Files(instance, description string, options FilesOptions, policy tool.Policy) []*tool.Tool {
	policy.Private, policy.ReadOnly = true, true
	if instance != "" {
		instance += "_"
	}
	f := fileTools{options.Root}
	return []*tool.Tool{
		tool.New(instance+"read_file", describe("Read a text file. If the result is truncated, call again with its next_offset.", description), f.read, policy),
		tool.New(instance+"list_files", describe("List files and directories. If the result is truncated, call again with its next_offset.", description), f.list, policy),
		tool.New(instance+"search_files", describe("Find the lines that match a pattern. If the result is truncated, narrow the pattern or the path.", description), f.grep, policy),
	}
}

// maxListBytes keeps a careless listing or search from filling the context.
const maxListBytes = 32 << 10

type fileTools struct{ root *confine.Root }

func (f fileTools) read(ctx context.Context, a readArguments) (tool.Result, error) {
	whole, err := f.root.Read(ctx, confine.ReadRequest{Path: a.Path, Offset: a.Offset, Limit: a.Limit, Column: a.Column, MaxBytes: tool.MaxResultBytes})
	if err != nil {
		return tool.Result{}, fileError(ctx, err)
	}
	return tool.Paged(len(whole.Text), func(keep int) confine.Excerpt {
		part := confine.Excerpt{Path: whole.Path, Text: text.FirstWords(whole.Text, keep), Truncated: true, NextOffset: max(1, a.Offset)}
		if part.Text == whole.Text {
			return whole
		}
		if end := strings.LastIndexByte(part.Text, '\n'); end >= 0 {
			part.Text = part.Text[:end+1]
			part.NextOffset += strings.Count(part.Text, "\n")
		} else {
			part.NextColumn = max(1, a.Column) + utf8.RuneCountInString(part.Text)
		}
		return part
	}), nil
}

func (f fileTools) list(ctx context.Context, a listArguments) (tool.Result, error) {
	whole, err := f.root.List(ctx, confine.ListRequest{Path: a.Path, Pattern: a.Pattern, Recursive: a.Recursive, Offset: a.Offset, MaxBytes: maxListBytes})
	if err != nil {
		return tool.Result{}, fileError(ctx, err)
	}
	return tool.Paged(len(whole.Entries), func(keep int) confine.Listing {
		if keep == len(whole.Entries) {
			return whole
		}
		return confine.Listing{Entries: whole.Entries[:keep], Truncated: true, NextOffset: a.Offset + keep}
	}), nil
}

func (f fileTools) grep(ctx context.Context, a grepArguments) (tool.Result, error) {
	whole, err := f.root.Search(ctx, confine.SearchRequest{Pattern: a.Pattern, Path: a.Path, MaxBytes: maxListBytes})
	if err != nil {
		return tool.Result{}, fileError(ctx, err)
	}
	return tool.Paged(len(whole.Matches), func(keep int) confine.Matches {
		return confine.Matches{Matches: whole.Matches[:keep], Truncated: whole.Truncated || keep < len(whole.Matches)}
	}), nil
}
