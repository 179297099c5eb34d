package workspace

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

const cleanScript = `import csv
with open("data/sales.csv") as raw, open("data/clean.csv", "w") as clean:
    csv.writer(clean).writerows(row for row in csv.reader(raw) if row[1].isdigit())
`

// chartScript draws a black bar for each region, and has a slip: it keeps the
// last sale of a region, where it should add them up.
const chartScript = `import collections, csv, os, struct, zlib
totals = collections.Counter()
for region, amount, _ in csv.reader(open("data/clean.csv")):
    totals[region] = int(amount)

def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

bars = [100 * totals[region] // max(totals.values()) for region in sorted(totals)]
pixels = b"".join((b"\0" + b"\0" * bar + b"\xff" * (100 - bar)) * 20 for bar in bars)
header = struct.pack(">IIBBBBB", 100, 20 * len(bars), 8, 0, 0, 0, 0)
os.makedirs("out", exist_ok=True)
with open("out/chart.png", "wb") as chart:
    chart.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b""))
with open("out/report.md", "w") as report:
    report.writelines(f"- {region}: {totals[region]}\n" for region in sorted(totals))
`

// firstBar measures the top bar of a chart, in pixels.
func firstBar(t *testing.T, chart []byte) (length int) {
	picture, _, err := image.Decode(bytes.NewReader(chart))
	require.NoError(t, err)
	for x := range picture.Bounds().Dx() {
		if red, _, _, _ := picture.At(x, 10).RGBA(); red < 0x8000 {
			length++
		}
	}
	return length
}

func TestFromADownloadToAReport(t *testing.T) {
	const rounds = 52_000
	remark := strings.Repeat("x", 90)
	sales := "region,amount,remark\n" + strings.Repeat(fmt.Sprintf("east,1,%[1]s\nwest,n/a,%[1]s\nwest,7,%[1]s\nwest,1,%[1]s\n", remark), rounds)
	require.Greater(t, len(sales), 20_000_000)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "sales.csv", time.Time{}, strings.NewReader(sales))
	}))
	defer web.Close()

	s := start(t, fmt.Sprintf("http_fetch: {allowed_hosts: [127.0.0.1], allowed_cidrs: [127.0.0.1/32], ports: [%d]}", web.Listener.Addr().(*net.TCPAddr).Port),
		llmtest.Call("http_fetch", arguments{"url": web.URL, "save_as": "data/sales.csv"}),
		llmtest.Call("code_exec", arguments{"language": "python", "code": cleanScript}),
		llmtest.Call("write_file", arguments{"path": "chart.py", "content": chartScript}),
		shell("python3 chart.py"),
		llmtest.Call("read_file", arguments{"path": "out/chart.png"}),
		llmtest.Call("edit_file", arguments{"path": "chart.py", "old": "] = int(", "new": "] += int("}),
		shell("python3 chart.py && echo mended"),
	)
	assert.EqualValues(t, len(sales), s.approveOnAnotherWorker().Files.Bytes)
	s.approveOnAnotherWorker()
	s.approveOnAnotherWorker()
	s.finish()

	var seen []llm.Image
	for _, message := range s.conversation() {
		seen = append(seen, message.Images...)
	}
	require.Len(t, seen, 1, s.results())
	assert.Equal(t, 100, firstBar(t, seen[0].Data), "the model should have seen the chart with the slip")

	assert.Equal(t, fmt.Sprintf("- east: %d\n- west: %d\n", rounds, 8*rounds), s.starter("get", runID, "out/report.md"))
	assert.Equal(t, 100/8, firstBar(t, []byte(s.starter("get", runID, "out/chart.png"))))
	assert.Contains(t, s.starter("files", runID), "data/clean.csv")
}
