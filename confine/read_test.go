package confine_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolloop/toolloop/confine"
)

func TestReadRanges(t *testing.T) {
	root := tree{"a": "one\ntwö\nthree", "empty": ""}.open(t)
	for req, want := range map[confine.ReadRequest]string{
		{Path: "./a"}:                     `{"path":"a","text":"one\ntwö\nthree","truncated":false}`,
		{Path: "a", Limit: 3}:             `{"path":"a","text":"one\ntwö\nthree","truncated":false}`,
		{Path: "a", Offset: 2, Limit: 1}:  `{"path":"a","text":"twö\n","truncated":true,"next_offset":3}`,
		{Path: "a", Offset: 3}:            `{"path":"a","text":"three","truncated":false}`,
		{Path: "a", Offset: 2, Column: 4}: `{"path":"a","text":"\nthree","truncated":false}`,
		{Path: "empty", Offset: 1}:        `{"path":"empty","text":"","truncated":false}`,
	} {
		excerpt, err := root.Read(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, want, encode(t, excerpt))
	}
}

func TestReadRefusals(t *testing.T) {
	long := strings.Repeat(strings.Repeat("d", 200)+"/", 3) + "a"
	root := tree{"a": "one\ntwo\n", "b": "one", "dir/bin": "\x7fELF\x00\x00", long: "a"}.open(t)
	for req, want := range map[confine.ReadRequest]string{
		{}:                          "path is empty",
		{Path: "dir"}:               "path is a directory, not a file",
		{Path: "dir/bin"}:           "the content is binary, not text: it has a NUL byte",
		{Path: "a", Offset: 3}:      "offset is past the end of the file, which has 2 lines",
		{Path: "b", Offset: 99}:     "offset is past the end of the file, which has 1 line",
		{Path: "a", Column: 5}:      "column is past the end of the line, which has 3 characters",
		{Path: "a", Limit: -1}:      "offset, limit and column must not be negative",
		{Path: "a", MaxBytes: 511}:  "the size limit of a result must be at least 512 bytes",
		{Path: long, MaxBytes: 512}: "path is too long for the size limit of a result",
	} {
		_, err := root.Read(t.Context(), req)
		assert.EqualError(t, err, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := root.Read(ctx, confine.ReadRequest{Path: "a"})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "Menu\n“café” €5\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	must := func(s string, err error) string {
		require.NoError(t, err)
		return s
	}
	files := tree{
		"utf8": clean, "bom": "\ufeff" + clean, "crlf": crlf, "cr": strings.ReplaceAll(clean, "\n", "\r"),
		"utf16le":     must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"utf16be":     must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"windows1252": must(charmap.Windows1252.NewEncoder().String(crlf)),
	}
	root := files.open(t)
	for path := range files {
		assert.Equal(t, clean, readPages(t, root, confine.ReadRequest{Path: path, Limit: 1, MaxBytes: 512}), path)
		found, err := root.Search(t.Context(), confine.SearchRequest{Pattern: "café.*5$", Path: path})
		require.NoError(t, err)
		assert.Equal(t, []confine.Match{{Path: path, Line: 2, Text: "“café” €5"}}, found.Matches)
	}
}

// readPages follows a file to its end, and checks each page on the way.
func readPages(t *testing.T, root *confine.Root, req confine.ReadRequest) string {
	t.Helper()
	var whole strings.Builder
	for {
		page, err := root.Read(t.Context(), req)
		require.NoError(t, err)
		require.LessOrEqual(t, len(encode(t, page)), req.MaxBytes)
		require.True(t, utf8.ValidString(page.Text))
		whole.WriteString(page.Text)
		if !page.Truncated {
			return whole.String()
		}
		require.NotEmpty(t, page.Text)
		require.Equal(t, page.NextColumn == 0, strings.HasSuffix(page.Text, "\n"))
		req.Offset, req.Column = page.NextOffset, page.NextColumn
	}
}

func TestPagingLosesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "é", "€", "😀", `"`, `\`, "\t", "\b", "\x1b", "\x7f", "\u2028", "<", "\n", "\n", "\n"}
	for range 60 {
		var content strings.Builder
		for range rng.IntN(40) {
			content.WriteString(strings.Repeat(pieces[rng.IntN(len(pieces))], 1+rng.IntN(2)*rng.IntN(200)))
		}
		req := confine.ReadRequest{Path: "a", Limit: rng.IntN(2) * (20 + rng.IntN(50)), MaxBytes: 512 + rng.IntN(300)}
		require.Equal(t, content.String(), readPages(t, tree{"a": content.String()}.open(t), req))
	}
}

func TestLongLine(t *testing.T) {
	content := "first\n" + strings.Repeat("a€", 35_000) + "\n" + strings.Repeat("last\n", 30_000)
	root := tree{"a": content}.open(t)
	for _, maxBytes := range []int{8 << 10, 64 << 10, 128 << 10, 1 << 20} {
		assert.True(t, content == readPages(t, root, confine.ReadRequest{Path: "a", MaxBytes: maxBytes}), maxBytes)
	}
	page, err := root.Read(t.Context(), confine.ReadRequest{Path: "a", Offset: 2})
	require.NoError(t, err)
	assert.InDelta(t, 128<<10-50, len(encode(t, page)), 50, "a page should fill the default limit")
}
