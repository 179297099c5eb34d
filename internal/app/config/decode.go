package config

import (
	"encoding"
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

// JSON is a YAML mapping, as JSON.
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
	if target, ok := field.Addr().Interface().(nested); ok {
		return target.decode(d, p.value, p.line, path)
	}
	err = d.leaf(p.value, field)
	var mismatch *yaml.TypeError
	if errors.As(err, &mismatch) {
		err = errors.New("expected " + describeType(field.Type()))
	}
	if err != nil {
		return lineError(p.line, path, err)
	}
	return nil
}

func (d decoder) leaf(node *yaml.Node, field reflect.Value) (err error) {
	target := field.Addr().Interface()
	if raw, ok := target.(*JSON); ok {
		return raw.read(node)
	}
	switch target.(type) {
	case *int, **int, *[]int, *float64, **float64, *bool, **bool:
		node = unquoted(node)
	}
	if isNull(node) {
		return leaveEmpty(field)
	}
	if slices.ContainsFunc(itemsOf(node), isNull) {
		return errors.New("an entry has no value; give one, or remove the entry")
	}
	switch target.(type) {
	case *int, **int, *[]int:
		if slices.ContainsFunc(itemsOf(node), isNoCount) {
			return &yaml.TypeError{}
		}
	case *Duration, *Variable:
		// The library would fill a Duration from a bare number of nanoseconds.
		var text string
		if err := node.Decode(&text); err != nil {
			return err
		}
		return target.(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	}
	if err := node.Decode(target); err != nil {
		return err
	}
	if path, ok := target.(*Path); ok && *path != "" {
		*path, err = path.resolve(d.dir)
	}
	return err
}

// leaveEmpty reads a key with nothing after it. A value that was forgotten or
// commented out must not read as the default, which may be no restriction at all.
func leaveEmpty(field reflect.Value) error {
	switch field.Kind() {
	case reflect.Slice:
		field.Set(reflect.MakeSlice(field.Type(), 0, 0))
	case reflect.Map:
	default:
		return errors.New("it has no value; give one, or remove the key")
	}
	return nil
}

// isNoCount catches what the library lets into an int: 1.5 would be rounded down.
func isNoCount(node *yaml.Node) bool {
	var n int
	return node.ShortTag() != "!!int" || node.Decode(&n) != nil || n < 0
}

func (j *JSON) read(node *yaml.Node) error {
	var object map[string]any
	err := node.Decode(&object)
	if err == nil && object != nil {
		*j, err = json.Marshal(object)
	}
	if err != nil {
		return errors.New("expected a JSON object, such as {type: object}")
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
	case reflect.Int:
		return "a whole number, zero or more"
	case reflect.Float64:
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
