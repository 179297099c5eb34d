package inbox

import (
	"mime"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/toolloop/toolloop/internal/text"
)

// download sends a run's file as an attachment. A model may have written it, so a browser
// must never show it as a page, which could act as whoever is logged in.
func (h *Handler) download(w http.ResponseWriter, r *http.Request, id, name string) error {
	if err := checkID(id); err != nil {
		return err
	}
	files, err := h.client.Workspace(r.Context(), id)
	if err != nil {
		return explain(err)
	}
	entry, err := files.Stat(r.Context(), name)
	if err != nil {
		return err
	}
	content, err := files.OpenAt(r.Context(), name)
	if err != nil {
		return err
	}
	defer content.Close()
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": text.Line(path.Base(name), 255)}))
	header.Set("Content-Security-Policy", filePolicy)
	// A download that is resumed must not join two versions of a file.
	header.Set("ETag", strconv.Quote(entry.Digest))
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}
