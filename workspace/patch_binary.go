package workspace

import (
	"bufio"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
)

// writeBinary writes the whole new file, compressed. Git applies it only to the
// old file that the index line names.
func (w *Workspace) writeBinary(ctx context.Context, out *bufio.Writer, c Change) error {
	oldID, err := w.gitID(ctx, c.Old)
	if err != nil {
		return err
	}
	newID, err := w.gitID(ctx, c.New)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "index %x..%x\nGIT binary patch\nliteral %d\n", oldID, newID, c.New.Size)
	compressor := zlib.NewWriter(base85Writer{out})
	if err := w.copyFile(ctx, compressor, c.New); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	return out.WriteByte('\n')
}

// gitID returns the name that Git gives to the content of f, or zeros for no file.
func (w *Workspace) gitID(ctx context.Context, f File) ([]byte, error) {
	if f == (File{}) {
		return make([]byte, sha1.Size), nil
	}
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", f.Size)
	err := w.copyFile(ctx, hash, f)
	return hash.Sum(nil), err
}

// base85Writer writes lines of Git's base 85. Each begins with a letter that
// counts its bytes, so a line need not be full.
type base85Writer struct{ out *bufio.Writer }

func (b base85Writer) Write(p []byte) (int, error) {
	const (
		letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		digits  = "0123456789" + letters + "!#$%&()*+-;<=>?@^_`{|}~"
	)
	for chunk := range slices.Chunk(p, len(letters)) {
		line := append(b.out.AvailableBuffer(), letters[len(chunk)-1])
		for group := range slices.Chunk(chunk, 4) {
			var padded [4]byte
			copy(padded[:], group)
			value := binary.BigEndian.Uint32(padded[:])
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				line = append(line, digits[value/place%85])
			}
		}
		if _, err := b.out.Write(append(line, '\n')); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
