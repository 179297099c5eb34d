package confine_test

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/confine"
)

const benchLine = "\tif err := client.Send(ctx, request, options); err != nil { //.\n"

func BenchmarkReadFromGigabyteFile(b *testing.B) {
	const lines = 1 << 30 / len(benchLine)
	dir := b.TempDir()
	file, err := os.Create(filepath.Join(dir, "big.log"))
	require.NoError(b, err)
	defer file.Close()
	chunk := strings.Repeat(benchLine, lines/1024)
	for range 1024 {
		_, err := file.WriteString(chunk)
		require.NoError(b, err)
	}
	root := open(b, dir, confine.Options{})

	b.Run("baseline/copy", func(b *testing.B) {
		for b.Loop() {
			_, err := io.Copy(io.Discard, io.NewSectionReader(file, 0, 1<<30))
			require.NoError(b, err)
		}
	})
	for _, offset := range []int{1, lines - 9} {
		b.Run(fmt.Sprint("ten lines from ", offset), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				page, err := root.Read(b.Context(), confine.ReadRequest{Path: "big.log", Offset: offset, Limit: 10})
				require.NoError(b, err)
				require.Len(b, page.Text, 10*len(benchLine))
			}
		})
	}
}

func BenchmarkSearch(b *testing.B) {
	files := tree{}
	for i := range 1000 {
		files[fmt.Sprintf("pkg%d/file%d.go", i%50, i)] = strings.Repeat(benchLine, 256)
	}
	dir := files.write(b)
	root := open(b, dir, confine.Options{})
	for name, pattern := range map[string]string{
		"word": "retryAfter", "any case": "(?i)refund|invoice", "regexp": `\w+Timeout\(`, "no literal": `\d{4}`,
	} {
		b.Run(name+"/baseline", func(b *testing.B) {
			for b.Loop() {
				scanEachLine(b, dir, regexp.MustCompile(pattern))
			}
		})
		b.Run(name+"/confine", func(b *testing.B) {
			for b.Loop() {
				found, err := root.Search(b.Context(), confine.SearchRequest{Pattern: pattern})
				require.NoError(b, err)
				require.Empty(b, found.Matches)
			}
		})
	}
}

// scanEachLine is a search with no confinement, decoding or shortcut.
func scanEachLine(b *testing.B, dir string, re *regexp.Regexp) {
	require.NoError(b, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		for lines.Scan() {
			if re.Match(lines.Bytes()) {
				return fmt.Errorf("%s matches", path)
			}
		}
		return lines.Err()
	}))
}
