package outdir

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/sandbox/filetree"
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

	names := c.Names()
	// All old files go first. Where letter case is ignored, the second of two
	// names for one file then fails, rather than replace the first unnoticed.
	for _, name := range names {
		_ = root.Remove(strings.TrimPrefix(name, Name+"/")) // if it stays, write fails
	}
	for _, name := range names {
		rest := strings.TrimPrefix(name, Name+"/")
		sum, err := write(root, rest, c.files[name])
		if err != nil {
			c.omitted = append(c.omitted, fmt.Sprintf("%.80q could not be saved (%s)", name, withoutPath(err)))
			continue
		}
		saved = append(saved, Saved{Path: rest, Size: c.files[name].Size, SHA256: sum})
	}
	return saved, c.omissions()
}

func createRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

func write(root *os.Root, name string, source filetree.File) (sum string, err error) {
	content, err := source.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return "", err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(f, hash), content)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = root.Remove(name) // half a file is worse than none
	}
	return hex.EncodeToString(hash.Sum(nil)), err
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
	if len(c.omitted) == 0 {
		return ""
	}
	return "left out: " + Abridge(c.omitted)
}

// Abridge sorts a list, and joins its first few items.
func Abridge(items []string) string {
	const most = 5
	slices.Sort(items)
	text := strings.Join(items[:min(most, len(items))], "; ")
	if len(items) > most {
		text += fmt.Sprintf("; and %d more", len(items)-most)
	}
	return text
}
