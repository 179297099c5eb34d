package confine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/confine"
)

func list(t *testing.T, root *confine.Root, req confine.ListRequest) []string {
	t.Helper()
	var paths []string
	for {
		page, err := root.List(t.Context(), req)
		require.NoError(t, err)
		if req.MaxBytes > 0 {
			require.LessOrEqual(t, len(encode(t, page)), req.MaxBytes)
		}
		for _, entry := range page.Entries {
			paths = append(paths, entry.Path)
		}
		if !page.Truncated {
			return paths
		}
		req.Offset = page.NextOffset
	}
}

func TestList(t *testing.T) {
	root := tree{"z.md": "", "a.go": "", "src/b.go": "", "src/x/c.go": "", "src/loop": "-> ..", "gone": "-> nothing"}.open(t)
	for req, want := range map[confine.ListRequest]string{
		{}:                                   "a.go src z.md",
		{Offset: 2}:                          "z.md",
		{Recursive: true}:                    "a.go src src/b.go src/loop src/x src/x/c.go z.md",
		{Path: "src/"}:                       "src/b.go src/loop src/x",
		{Path: "src/loop"}:                   "src/loop/a.go src/loop/src src/loop/z.md",
		{Path: "a.go"}:                       "a.go",
		{Pattern: "*.{go,md}"}:               "a.go z.md",
		{Pattern: "*.go", Recursive: true}:   "a.go src/b.go src/x/c.go",
		{Pattern: "./*.go", Recursive: true}: "a.go",
		{Pattern: "**/*.go"}:                 "a.go src/b.go src/x/c.go",
		{Pattern: "src/*.go"}:                "src/b.go",
		{Pattern: "*/"}:                      "src",
		{Path: "src", Pattern: "*/*.go"}:     "src/x/c.go",
	} {
		assert.Equal(t, want, strings.Join(list(t, root, req), " "), "%+v", req)
	}
}

func TestListAsJSON(t *testing.T) {
	root := tree{"d/a": "abc", "link": "-> d/a"}.open(t)
	for pattern, want := range map[string]string{
		"*":    `{"entries":[{"path":"d","type":"dir","size":0},{"path":"link","type":"file","size":3}],"truncated":false}`,
		"none": `{"entries":[],"truncated":false}`,
	} {
		listing, err := root.List(t.Context(), confine.ListRequest{Pattern: pattern})
		require.NoError(t, err)
		assert.Equal(t, want, encode(t, listing))
	}
}

func TestListPagingLosesNothing(t *testing.T) {
	files := tree{}
	for i := range 90 {
		files[fmt.Sprintf("d%d/%d%s", i%7, i, strings.Repeat("\"é", i%20))] = ""
	}
	root := files.open(t)
	whole := list(t, root, confine.ListRequest{Recursive: true})
	require.Len(t, whole, 97)
	for _, maxBytes := range []int{512, 513, 1000} {
		assert.Equal(t, whole, list(t, root, confine.ListRequest{Recursive: true, MaxBytes: maxBytes}))
	}
}

func TestListRefusals(t *testing.T) {
	root := tree{strings.Repeat("\x01", 100): ""}.open(t)
	for req, want := range map[confine.ListRequest]string{
		{Offset: -1}:                         "offset must not be negative",
		{Pattern: "[a"}:                      "not a valid glob",
		{Pattern: "../*"}:                    "outside the allowed directory",
		{Pattern: "/etc/*"}:                  "outside the allowed directory",
		{Pattern: strings.Repeat("{,}", 60)}: "more than 256 alternatives",
		{Pattern: strings.Repeat("a", 2000)}: "longer than 1024 bytes",
		{MaxBytes: 512}:                      "go on at offset 1",
	} {
		_, err := root.List(t.Context(), req)
		assert.ErrorContains(t, err, want)
	}
}
