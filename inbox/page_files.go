package inbox

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/toolloop/toolloop/internal/runfiles"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/workspace"
)

const maxViewedBytes = 512 << 10

// imageTypes hold no script, unlike SVG.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// fileList is some of the Total files of a run.
type fileList struct {
	RunID      string
	Entries    []workspace.Entry
	Total      int
	Unreadable bool
}

// listFiles lists the run's own files first, and then the turns and results that Toolloop has saved.
func (h *Handler) listFiles(ctx context.Context, id string) ([]workspace.Entry, error) {
	entries, err := h.client.Files(ctx, id)
	var own, kept []workspace.Entry
	for _, entry := range entries {
		switch {
		case entry.IsDir():
		case runfiles.IsKept(entry.Path):
			kept = append(kept, entry)
		default:
			own = append(own, entry)
		}
	}
	return append(own, kept...), explain(err)
}

type filesPage struct {
	frame
	Files fileList
	Pager pager
}

func (h *Handler) showFiles(w http.ResponseWriter, r *http.Request, c caller) (err error) {
	page, id := filesPage{frame: h.newFrame(r, c, "runs", "Files")}, r.PathValue("id")
	if page.Pager, err = newPager(r); err != nil {
		return err
	}
	entries, err := h.listFiles(r.Context(), id)
	if err != nil {
		return err
	}
	page.Files = fileList{RunID: id, Entries: paginate(&page.Pager, entries), Total: len(entries)}
	return h.render(w, "files", page)
}

type filePage struct {
	frame
	RunID, Path       string
	Size              int64
	IsImage, IsBinary bool
	Language, Text    string
	IsCut             bool
}

func (h *Handler) showFile(w http.ResponseWriter, r *http.Request, c caller) error {
	id, name := r.PathValue("id"), r.PathValue("path")
	file, err := h.client.Open(r.Context(), id, name)
	if err != nil {
		return explain(err)
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, maxViewedBytes+1))
	if err != nil {
		return err
	}
	page := filePage{frame: h.newFrame(r, c, "runs", name), RunID: id, Path: name, Language: strings.TrimPrefix(path.Ext(name), ".")}
	if page.Size, err = file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	page.IsImage, page.IsBinary = slices.Contains(imageTypes, http.DetectContentType(start)), bytes.IndexByte(start, 0) >= 0
	page.Text, page.IsCut = text.Clip(string(start), maxViewedBytes), page.Size > maxViewedBytes
	return h.render(w, "file", page)
}

// serveImage goes by a file's content, never by its name.
func (h *Handler) serveImage(w http.ResponseWriter, r *http.Request, _ caller) error {
	file, err := h.client.Open(r.Context(), r.PathValue("id"), r.PathValue("path"))
	if err != nil {
		return explain(err)
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return err
	}
	kind := http.DetectContentType(start)
	if !slices.Contains(imageTypes, kind) {
		return refuse(http.StatusUnsupportedMediaType, "The file is not a PNG, JPEG, GIF or WebP image. Download it instead.")
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Security-Policy", filePolicy)
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}
