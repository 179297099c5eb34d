package workspace

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
)

// maxTextBytes bounds the files that are compared line by line, in memory.
const maxTextBytes = 4 << 20

// PatchOptions says how WritePatch writes.
type PatchOptions struct {
	// Binary includes the new content of binary files, which git apply needs.
	// Without it the patch only says that they differ.
	Binary bool
}

// WritePatch writes changes, as Changes returns them, in the form of git diff.
// A file counts as binary if it is over 4 MiB, has a NUL byte, or is not UTF-8.
// Other files appear as they are, so escape the patch before showing it.
// An error of out is returned as it is, and no later file is read.
func (w *Workspace) WritePatch(ctx context.Context, out io.Writer, changes []Change, options PatchOptions) error {
	buffer := bufio.NewWriter(out) // which keeps the first error for Flush
	for _, c := range changes {
		if err := w.writeChange(ctx, buffer, c, options); err != nil {
			return err
		}
		if err := buffer.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) writeChange(ctx context.Context, out *bufio.Writer, c Change, options PatchOptions) error {
	if err := CheckPath(c.Path); err != nil || c.Old == c.New {
		return err
	}
	oldName, newName := gitName("a/"+c.Path), gitName("b/"+c.Path)
	fmt.Fprintf(out, "diff --git %s %s\n", oldName, newName)
	switch {
	case c.Old == File{}:
		oldName = "/dev/null"
		fmt.Fprintf(out, "new file mode 100%o\n", c.New.Mode)
	case c.New == File{}:
		newName = "/dev/null"
		fmt.Fprintf(out, "deleted file mode 100%o\n", c.Old.Mode)
	case c.Old.Mode != c.New.Mode:
		fmt.Fprintf(out, "old mode 100%o\nnew mode 100%o\n", c.Old.Mode, c.New.Mode)
	}
	if c.Old.Digest == c.New.Digest {
		return nil
	}
	oldText, newText, isText, err := w.readTexts(ctx, c)
	switch {
	case err != nil:
		return err
	case isText:
		// Diff begins with a "diff" line of its own.
		_, hunks, _ := bytes.Cut(diff.Diff(oldName, oldText, newName, newText), []byte("\n"))
		_, err = out.Write(hunks)
	case options.Binary:
		err = w.writeBinary(ctx, out, c)
	default:
		_, err = fmt.Fprintf(out, "Binary files %s and %s differ\n", oldName, newName)
	}
	return err
}

// gitName quotes a name that Git could misread. CheckPath has ruled out the other
// characters that need escapes.
func gitName(name string) string {
	if !strings.ContainsAny(name, ` "`) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `\"`) + `"`
}

func (w *Workspace) readTexts(ctx context.Context, c Change) (oldText, newText []byte, isText bool, err error) {
	if max(c.Old.Size, c.New.Size) > maxTextBytes {
		return nil, nil, false, nil
	}
	var texts [2]bytes.Buffer
	for i, f := range []File{c.Old, c.New} {
		if err := w.copyFile(ctx, &texts[i], f); err != nil {
			return nil, nil, false, err
		}
		if text := texts[i].Bytes(); bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text) {
			return nil, nil, false, nil
		}
	}
	return texts[0].Bytes(), texts[1].Bytes(), true, nil
}
