package runner

import (
	"archive/tar"
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/sandbox/internal/outdir"
	"github.com/toolloop/toolloop/sandbox/internal/transfer"
)

const testMark = "\x1eMARK"

func FuzzSection(f *testing.F) {
	for _, seed := range []string{"", "a", testMark, "a\x1eMAR" + testMark + "0 0 0\n", "\x1e\x1e\x1eMA", strings.Repeat("x", 14) + testMark + "999"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, stream string, trickle bool) {
		var source io.Reader = strings.NewReader(stream)
		if trickle {
			source = iotest.OneByteReader(source)
		}
		r := bufio.NewReaderSize(source, 16)
		before, after, found := strings.Cut(stream, testMark)
		got, err := io.ReadAll(&section{r: r, mark: []byte(testMark)})
		require.Equal(t, before, string(got))
		require.Equal(t, found, err == nil)
		rest, _ := io.ReadAll(r)
		require.Equal(t, after, string(rest))

		said, _ := readReport(bufio.NewReader(strings.NewReader(after)))
		require.InDelta(t, 127.5, said.exitCode, 127.5)
	})
}

// forged is what a program could send if it took the runner's place.
func forged(tb testing.TB, headers ...tar.Header) []byte {
	var stream bytes.Buffer
	w := tar.NewWriter(&stream)
	for _, h := range headers {
		require.NoError(tb, w.WriteHeader(&h))
	}
	require.NoError(tb, w.Flush())
	return append(stream.Bytes(), testMark+"0\n"...)
}

// unpack checks that only plain files arrive, and only in the output folder.
func unpack(t *testing.T, stream []byte) (saved []outdir.Saved, problem string) {
	top := t.TempDir()
	dir := filepath.Join(top, "a", "b")
	files := transfer.New(nil, "", dir, outdir.New(10, 1<<20))
	left := files.Keep(readOutputs(bufio.NewReader(bytes.NewReader(stream)), []byte(testMark), files, 2<<20))
	saved, problem = left.Outputs, left.Problem
	onDisk := 0
	require.NoError(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			onDisk++
			require.True(t, strings.HasPrefix(path, dir+string(filepath.Separator)), path)
			require.Zero(t, info.Mode()&^0o666)
		}
		return err
	}))
	require.Len(t, saved, onDisk)
	return saved, problem
}

func TestForgedArchives(t *testing.T) {
	whole := forged(t, tar.Header{Name: "out/a"})
	var huge bytes.Buffer
	require.NoError(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "out/a", Size: 1 << 50}))
	for _, c := range []struct {
		want   string
		stream []byte
	}{
		{"leaves the working directory", forged(t, tar.Header{Name: "out/../escape"})},
		{"leaves the working directory", forged(t, tar.Header{Name: "/escape"})},
		{"not a plain path in out/", forged(t, tar.Header{Name: "out//escape"})},
		{"not a plain path in out/", forged(t, tar.Header{Name: "other"})},
		{"is a link", forged(t, tar.Header{Name: "out/a", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"})},
		{"not a regular file", forged(t, tar.Header{Name: "out/a", Typeflag: tar.TypeChar})},
		{"more than 1 MiB", huge.Bytes()},
		{"could not be read", whole[:512]},
		{"could not be read", bytes.Replace(whole, []byte(testMark+"0"), []byte(testMark+"2"), 1)},
	} {
		saved, problem := unpack(t, c.stream)
		assert.Empty(t, saved)
		assert.Contains(t, problem, c.want)
	}
	saved, _ := unpack(t, forged(t, tar.Header{Name: "out/up", Typeflag: tar.TypeSymlink, Linkname: ".."}, tar.Header{Name: "out/up/a", Mode: 0o4777}))
	assert.Len(t, saved, 1, "in a real folder named up")
}

func FuzzOutputs(f *testing.F) {
	f.Add(forged(f, tar.Header{Name: "out/a"}, tar.Header{Name: "out/b", Typeflag: tar.TypeLink, Linkname: "out/a"}), "out/a/b")
	f.Add([]byte(testMark), "out/../a")
	f.Fuzz(func(t *testing.T, stream []byte, name string) {
		// Checksums keep the fuzzer from reaching names through the stream.
		var first bytes.Buffer
		_ = tar.NewWriter(&first).WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg, Format: tar.FormatGNU})
		unpack(t, append(first.Bytes(), stream...))
	})
}
