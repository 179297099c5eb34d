package builtin_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolloop/toolloop/internal/testkit/doctest"
	"github.com/toolloop/toolloop/tool"
)

func numberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "line %d\n", i+1)
	}
	return text.String()
}

func TestReadFileInAnotherEncoding(t *testing.T) {
	for name, c := range map[string]struct {
		enc  encoding.Encoding
		text string
	}{
		"gbk":       {simplifiedchinese.GBK, "今天的会议\n"},
		"shift_jis": {japanese.ShiftJIS, "名前,年齢\n佐藤,30\n"},
	} {
		r := newFileRig(t, map[string]string{"a": savedAs(t, c.enc, c.text)})
		assert.Regexp(t, "not valid UTF-8.*windows-1252.*encoding", r.call("read_file", fileArguments{"path": "a"}).Note)
		right := r.call("read_file", fileArguments{"path": "a", "encoding": name})
		assert.Equal(t, c.text, right.Text)
		assert.Empty(t, right.Note)
		assert.Contains(t, r.call("read_file", fileArguments{"path": "a", "encoding": "utf-8"}).Note, "do not fit")

		word := string([]rune(c.text)[:2])
		assert.Regexp(t, `not valid UTF-8.*"a".*encoding`, r.call("search_files", fileArguments{"pattern": word}).Note)
		assert.Equal(t, 1, r.call("search_files", fileArguments{"pattern": word, "encoding": name}).Total)
		assert.Contains(t, r.refusal("read_file", fileArguments{"path": "a", "encoding": "runic"}), "such as utf-8")
	}
}

func TestWideTextIsNotTakenForBinary(t *testing.T) {
	for _, text := range []string{"ID3 tags\n", "BMW\n", "日本\n", "1,2\n"} {
		r := newFileRig(t, map[string]string{
			"le":   savedAs(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text),
			"be":   savedAs(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text),
			"bare": savedAs(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), text),
		})
		for path, named := range map[string]string{"le": "", "be": "", "bare": "utf-16le"} {
			assert.Equal(t, text, r.call("read_file", fileArguments{"path": path, "encoding": named}).Text)
		}
		assert.Contains(t, r.refusal("read_file", fileArguments{"path": "bare"}), "utf-16le")
	}
}

func TestReadFileOfALongLog(t *testing.T) {
	r := newFileRig(t, map[string]string{"log": numberedLines(20_000), "unended": "a\nb", "empty": ""})
	assert.InDelta(t, 32<<10, len(r.call("read_file", fileArguments{"path": "log"}).json), 100)
	assert.Equal(t, numberedLines(9000), r.call("read_file", fileArguments{"path": "log", "limit": 9000}).Text)
	assert.JSONEq(t,
		`{"path":"log","text":"line 19998\nline 19999\n","truncated":true,"next_offset":20000,"offset":19998,"total_lines":20000}`,
		r.call("read_file", fileArguments{"path": "log", "offset": -3, "limit": 2}).json)
	assert.Equal(t, "b", r.call("read_file", fileArguments{"path": "unended", "offset": -1}).Text)
	assert.Equal(t, "a\nb", r.call("read_file", fileArguments{"path": "unended", "offset": -99}).Text)
	assert.Empty(t, r.call("read_file", fileArguments{"path": "empty", "offset": -1}).Text)
}

func TestAMissingNameSuggestsItsNearMatches(t *testing.T) {
	r := newFileRig(t, map[string]string{"Bob’s notes.txt": "", "shots/At 9.41\u202fAM.png": "", "docs/Report.docx": "", "id_rsa": "", ".env": ""})
	r.put("out/chart.png", "")
	for asked, want := range map[string]string{
		"Bob's notes.txt":      `"Bob’s notes.txt"`,
		"shots/At 9.41 AM.png": `"shots/At 9.41\u202fAM.png"`,
		"doc/reprot.docx":      `"docs/Report.docx"`,
		"report":               `"docs/Report.docx"`,
		"chart.png":            `"out/chart.png"`,
	} {
		assert.Equal(t, "no such file or directory; did you mean "+want+"?", r.refusal("read_file", fileArguments{"path": asked}))
	}
	for _, asked := range []string{"idrsa", "env", "unlike.any"} {
		assert.Equal(t, "no such file or directory", r.refusal("read_file", fileArguments{"path": asked}))
	}
	assert.Contains(t, r.refusal("list_files", fileArguments{"path": "Docs"}), `"docs"`)
}

func TestDocumentsAreKnownByTheirContent(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"pdf":  string(doctest.PDF("Dear all", "The bridge is not safe")),
		"docx": string(doctest.DOCX("Dear all", "The bridge is not safe")),
		"xlsx": string(doctest.XLSX([]string{"Status"}, []string{"The bridge is not safe"})),
		"pptx": string(doctest.PPTX("Dear all", "The bridge is not safe")),
	}
	require.NotContains(t, files["pdf"], "\x00")
	r := newFileRig(t, files)
	for format, place := range map[string]string{"pdf": "page 2", "docx": "page 1", "xlsx": "sheet 1: Sheet1", "pptx": "slide 2"} {
		r.put("attached.txt", files[format])
		for _, path := range []string{format, "attached.txt"} {
			found := r.call("search_files", fileArguments{"pattern": "bridge", "path": path})
			require.Len(t, found.Matches, 1, format)
			assert.Equal(t, place, found.Matches[0].In)
			line := r.call("read_file", fileArguments{"path": path, "offset": found.Matches[0].Line, "limit": 1})
			assert.Contains(t, line.Text, "The bridge is not safe")
			assert.Equal(t, format, line.Format)
		}
	}
	assert.Regexp(t, `^<!-- page 2 -->\s+The bridge`, r.call("read_file", fileArguments{"path": "pdf", "page": 2}).Text)
	assert.Contains(t, r.call("read_file", fileArguments{"path": "pdf", "page": 2, "offset": 1}).Note, "page was not used")
	assert.Contains(t, r.refusal("read_file", fileArguments{"path": "pptx", "page": 3}), "no page, slide or sheet 3")
	assert.Len(t, r.call("read_file", fileArguments{"path": "pdf", "page": 2, "as_image": true}).images, 1)
}

func TestAScanIsReadAsImages(t *testing.T) {
	t.Parallel()
	r := newFileRig(t, map[string]string{"scan": string(doctest.PDFPages("", slices.Repeat([]doctest.Page{{Content: doctest.Picture}}, 4)...))})
	first := r.call("read_file", fileArguments{"path": "scan"})
	assert.Equal(t, []int{1, 2, 3}, first.Pages)
	assert.Equal(t, 4, first.NextOffset)
	assert.Contains(t, first.Note, "scanned PDF")

	last := r.call("read_file", fileArguments{"path": "scan", "offset": -1})
	assert.False(t, last.Truncated)
	require.Len(t, last.images, 1)
	assert.Equal(t, "scan, page 4", last.images[0].Name)
	page, err := jpeg.Decode(bytes.NewReader(last.images[0].Data))
	require.NoError(t, err)
	assert.Equal(t, color.Gray{}, color.GrayModel.Convert(page.At(10, 10)))
	assert.Equal(t, color.Gray{255}, color.GrayModel.Convert(page.At(page.Bounds().Dx()-10, 10)))

	found := r.call("search_files", fileArguments{"pattern": "word"})
	require.Len(t, found.PassedOverFiles, 1)
	assert.Contains(t, found.PassedOverFiles[0].Reason, "scanned PDF")
}

func TestImagesAndOtherBinaries(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 2, 2))
	var asPNG, asJPEG, asGIF, archive bytes.Buffer
	require.NoError(t, errors.Join(png.Encode(&asPNG, picture), jpeg.Encode(&asJPEG, picture, nil), gif.Encode(&asGIF, picture, nil), gzip.NewWriter(&archive).Close()))
	images := map[string]string{
		"png": asPNG.String(), "jpeg": asJPEG.String(), "gif": asGIF.String(),
		"webp": "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00",
	}
	r := newFileRig(t, images)
	for name, data := range images {
		reply := r.call("read_file", fileArguments{"path": name})
		assert.Equal(t, []tool.Image{{Name: name, Data: []byte(data)}}, reply.images)
		assert.Contains(t, reply.json, `"image/`+name)
	}
	r.put("a.txt", archive.String())
	assert.Regexp(t, "gzip archive.*code_exec", r.refusal("read_file", fileArguments{"path": "a.txt"}))
	r.put("note", "GIF89a is a format.")
	assert.Equal(t, "GIF89a is a format.", r.call("read_file", fileArguments{"path": "note"}).Text)
}
