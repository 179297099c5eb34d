package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/workspace"
)

// attachFlag holds the paths of the files to attach.
type attachFlag []string

func (f *attachFlag) add(set *pflag.FlagSet) {
	// Each is checked at once, since the files are read only when a server and a worker have started.
	set.Func("attach", "put this `file` in the run's workspace, under its base name; may be repeated", func(path string) error {
		if info, err := os.Stat(path); err != nil {
			return err
		} else if info.IsDir() {
			return errors.New("it is a folder; attach its files one by one")
		}
		for _, other := range *f {
			if filepath.Base(other) == filepath.Base(path) {
				return fmt.Errorf("%s has the same name", other)
			}
		}
		*f = append(*f, path)
		return workspace.CheckPath(filepath.Base(path))
	})
}

func (s *starter) attach(ctx context.Context, paths attachFlag) (attachments []protocol.Attachment, _ error) {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		attachment, err := s.client.Attach(ctx, filepath.Base(path), file)
		file.Close()
		if errors.Is(err, toolloop.ErrNoStore) {
			return nil, fmt.Errorf("%w: %s", err, storeAdvice)
		} else if err != nil {
			return nil, err
		}
		attachments = append(attachments, attachment)
	}
	return attachments, nil
}
