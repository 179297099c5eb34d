package outdir

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// Saved describes a file on the host.
type Saved struct {
	Path   string
	Size   int64
	SHA256 string
}

// Save writes the files under dir, unless collecting them ended in a refusal.
// The problem, if any, says what did not arrive and names no host path.
func (c *Collector) Save(dir string, refusal error) (saved []Saved, problem string) {
	if refusal != nil {
		return nil, "no file was kept: " + refusal.Error()
	}
	if len(c.files) == 0 {
		return nil, c.omissions()
	}
	root, err := createRoot(dir)
	if err != nil {
		return nil, "no file was kept: the output folder cannot be opened: " + withoutPath(err)
	}
	defer root.Close()

	names := slices.Sorted(maps.Keys(c.files))
	// All old files go first. Where letter case is ignored, the second of two
	// names for one file then fails, rather than replace the first unnoticed.
	for _, name := range names {
		_ = root.Remove(strings.TrimPrefix(name, Name+"/")) // if it stays, write fails
	}
	for _, name := range names {
		rest, data := strings.TrimPrefix(name, Name+"/"), c.files[name]
		if err := write(root, rest, data); err != nil {
			c.omitted = append(c.omitted, fmt.Sprintf("%.80q could not be saved (%s)", name, withoutPath(err)))
			continue
		}
		sum := sha256.Sum256(data)
		saved = append(saved, Saved{Path: rest, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])})
	}
	return saved, c.omissions()
}

func createRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func write(root *os.Root, name string, data []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = root.Remove(name) // half a file is worse than none
	}
	return err
}

func withoutPath(err error) string {
	for {
		pathErr, ok := errors.AsType[*fs.PathError](err)
		if !ok {
			return err.Error()
		}
		err = pathErr.Err
	}
}

func (c *Collector) omissions() string {
	const most = 5
	if len(c.omitted) == 0 {
		return ""
	}
	slices.Sort(c.omitted)
	text := "left out: " + strings.Join(c.omitted[:min(most, len(c.omitted))], "; ")
	if len(c.omitted) > most {
		text += fmt.Sprintf("; and %d more", len(c.omitted)-most)
	}
	return text
}
