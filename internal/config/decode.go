package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decoder fills structs from YAML nodes. The library's own strict mode cannot
// serve: it stops at a custom type, skips keys that have no value, and gives no
// line for a contradiction.
type decoder struct {
	dir string
}

// nested is a type that decodes a mapping in a way of its own.
type nested interface {
	decode(d decoder, node *yaml.Node, line int, path string) error
}

func (s *Section[T]) decode(d decoder, node *yaml.Node, line int, path string) error {
	s.On, s.Line = true, line
	return d.mapping(node, line, path, reflect.ValueOf(&s.Value).Elem())
}

// Path is a path that is relative to the file, or starts with ~/.
type Path string

// JSON is any YAML value, as JSON.
type JSON json.RawMessage

// problemAt is a validation error that belongs to one key of a mapping.
type problemAt struct{ key, problem string }

func (p *problemAt) Error() string { return p.key + " " + p.problem }

func keyError(key, format string, args ...any) error {
	return &problemAt{key, fmt.Sprintf(format, args...)}
}

func lineError(line int, path string, err error) error {
	if path == "" {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return fmt.Errorf("line %d: %s: %w", line, path, err)
}

// mapping fills the targets, which share the mapping's keys, and validates each.
func (d decoder) mapping(node *yaml.Node, line int, path string, targets ...reflect.Value) error {
	pairs, err := pairsOf(node)
	if err != nil {
		return lineError(line, path, err)
	}
	fields := map[string]reflect.Value{}
	for _, target := range targets {
		for _, field := range reflect.VisibleFields(target.Type()) {
			if key := field.Tag.Get("yaml"); key != "" {
				fields[key] = target.FieldByIndex(field.Index)
			}
		}
	}
	for _, p := range pairs {
		field, known := fields[p.key]
		if !known {
			return lineError(p.line, path, fmt.Errorf("unknown key %.60q; the keys here are %s", p.key, strings.Join(slices.Sorted(maps.Keys(fields)), ", ")))
		}
		if err := d.value(p, strings.TrimPrefix(path+"."+p.key, "."), field); err != nil {
			return err
		}
	}
	for _, target := range targets {
		if v, ok := target.Addr().Interface().(interface{ validate() error }); ok {
			if err := v.validate(); err != nil {
				return lineError(lineOf(err, pairs, line), path, err)
			}
		}
	}
	return nil
}

func lineOf(err error, pairs []pair, otherwise int) int {
	var at *problemAt
	if errors.As(err, &at) {
		if i := slices.IndexFunc(pairs, func(p pair) bool { return p.key == at.key }); i >= 0 {
			return pairs[i].line
		}
	}
	return otherwise
}

func (d decoder) value(p pair, path string, field reflect.Value) (err error) {
	switch target := field.Addr().Interface().(type) {
	case nested:
		return target.decode(d, p.value, p.line, path)
	case *JSON:
		var value any
		if err = p.value.Decode(&value); err == nil {
			*target, err = json.Marshal(value)
		}
	case *Path:
		if err = p.value.Decode(target); err == nil && *target != "" {
			*target, err = target.resolve(d.dir)
		}
	case *int:
		// The library would round 1.5 down.
		if err = p.value.Decode(target); err != nil || *target < 0 || p.value.ShortTag() == "!!float" {
			err = errors.New("expected a whole number, zero or more")
		}
	default:
		// A list that was commented out must not read as no restriction at all.
		if field.Kind() == reflect.Slice && isNull(p.value) {
			field.Set(reflect.MakeSlice(field.Type(), 0, 0))
			return nil
		}
		err = p.value.Decode(target)
	}
	var mismatch *yaml.TypeError
	if errors.As(err, &mismatch) {
		err = errors.New("expected " + describeType(field.Type()))
	}
	if err != nil {
		return lineError(p.line, path, err)
	}
	return nil
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describeType(t.Elem())
	case reflect.Slice:
		return "a list such as [a, b], each item " + describeType(t.Elem())
	case reflect.Map:
		return "names with values, such as {name: value}"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Float64:
		return "a number"
	default:
		return "a single value"
	}
}

func (p Path) resolve(dir string) (Path, error) {
	path := string(p)
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return Path(filepath.Join(home, path[1:])), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return Path(path), nil
}

type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// pairsOf lists a mapping's entries, with aliases and << merges applied.
func pairsOf(node *yaml.Node) ([]pair, error) {
	if isNull(node) {
		return nil, nil
	}
	var values map[string]yaml.Node
	if node.Decode(&values) != nil {
		return nil, errors.New("expected keys with values, or nothing; to switch a part off, remove its key")
	}
	lines := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		lines[node.Content[i].Value] = node.Content[i].Line
	}
	var pairs []pair
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		line, own := lines[key]
		if !own {
			line = value.Line
		}
		pairs = append(pairs, pair{key, line, &value})
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return a.line - b.line })
	return pairs, nil
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
