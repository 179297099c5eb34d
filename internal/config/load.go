package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolloop/toolloop/internal/textenc"
	"github.com/toolloop/toolloop/protocol"
)

const maxFileBytes = 1 << 20

// Load reads a file. It reports an unknown key or a contradiction with its line.
func Load(path string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	config, err := parse(data, dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	config.file = path
	return config, nil
}

// parse resolves relative paths against dir.
func parse(data []byte, dir string) (*Config, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the file is over %d bytes", maxFileBytes)
	}
	text, err := textenc.Decode(data)
	if err != nil {
		return nil, err
	}
	config := &Config{}
	documents := yaml.NewDecoder(strings.NewReader(text))
	for first := true; ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		root := document.Content[0]
		if isNull(root) {
			continue
		}
		if !first {
			return nil, fmt.Errorf("line %d: a second YAML document starts here; the configuration is one", document.Line)
		}
		first = false
		// Decoding it whole once has the library refuse repeated keys and runaway aliases.
		if err := root.Decode(new(any)); err != nil {
			return nil, errors.New(strings.Join(strings.Fields(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:")), " "))
		}
		if err := (decoder{dir}).mapping(root, root.Line, "", reflect.ValueOf(config).Elem()); err != nil {
			return nil, err
		}
	}
	config.TaskQueue = cmp.Or(config.TaskQueue, protocol.DefaultTaskQueue)
	return config, config.Tools.link()
}
