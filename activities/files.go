package activities

import (
	"context"
	"strings"

	"github.com/toolloop/toolloop/confine"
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

// Files returns read_file, list_files and search_files over one root. With an
// instance name, such as "hr", they are hr_read_file and so on. What they return
// is private, and a call is safe to repeat.
func Files(instance, description string, root *confine.Root, policy tool.Policy) []*tool.Tool {
	policy.Private, policy.Repeatable = true, true
	if instance != "" {
		instance += "_"
	}
	read := func(ctx context.Context, a readArguments) (confine.Excerpt, error) {
		return fromRoot(ctx, func(maxBytes int) (confine.Excerpt, error) {
			return root.Read(ctx, confine.ReadRequest{Path: a.Path, Offset: a.Offset, Limit: a.Limit, Column: a.Column, MaxBytes: maxBytes})
		})
	}
	list := func(ctx context.Context, a listArguments) (confine.Listing, error) {
		return fromRoot(ctx, func(maxBytes int) (confine.Listing, error) {
			return root.List(ctx, confine.ListRequest{Path: a.Path, Pattern: a.Pattern, Recursive: a.Recursive, Offset: a.Offset, MaxBytes: min(maxBytes, maxListBytes)})
		})
	}
	grep := func(ctx context.Context, a grepArguments) (confine.Matches, error) {
		return fromRoot(ctx, func(maxBytes int) (confine.Matches, error) {
			return root.Search(ctx, confine.SearchRequest{Pattern: a.Pattern, Path: a.Path, MaxBytes: min(maxBytes, maxListBytes)})
		})
	}
	return []*tool.Tool{
		tool.New(instance+"read_file", describe("Read a text file. If the result is truncated, call again with its next_offset.", description), read, policy),
		tool.New(instance+"list_files", describe("List files and directories. If the result is truncated, call again with its next_offset.", description), list, policy),
		tool.New(instance+"search_files", describe("Find the lines that match a pattern. If the result is truncated, narrow the pattern or the path.", description), grep, policy),
	}
}

// maxListBytes keeps a careless listing or search from filling the context.
const maxListBytes = 32 << 10

// fromRoot relies on a root's promise that its errors name no host path.
func fromRoot[T any](ctx context.Context, page func(maxBytes int) (T, error)) (T, error) {
	result, err := fitting(ctx, page)
	if err != nil && ctx.Err() == nil {
		err = &tool.Error{Message: err.Error()}
	}
	return result, err
}

// describe adds the operator's words to a built-in tool's own.
func describe(own, operators string) string { return strings.TrimSpace(own + " " + operators) }
