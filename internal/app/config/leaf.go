package config

import (
	"encoding"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolloop/toolloop/internal/app/config/setting"
	"github.com/toolloop/toolloop/protocol"
)

// leaf decodes a value that has no keys of ours beneath it.
func (d decoder) leaf(node *yaml.Node, field reflect.Value) (err error) {
	target := field.Addr().Interface()
	if raw, ok := target.(*setting.JSON); ok {
		return readJSON(node, raw)
	}
	if _, ok := target.(*setting.Expression); ok && d.startsWithTag(node) {
		return errors.New(`YAML takes a leading ! for a tag, and drops it; put quotes around the whole condition, as in "!private"`)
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
	switch target := target.(type) {
	case *int, **int, *[]int:
		if slices.ContainsFunc(itemsOf(node), isNoCount) {
			return &yaml.TypeError{}
		}
	case *time.Duration:
		return readText(node, (*protocol.Duration)(target))
	case *setting.Variable:
		return readText(node, target)
	}
	if err := node.Decode(target); err != nil {
		return err
	}
	if path, ok := target.(*setting.Path); ok && *path != "" {
		*path, err = d.resolve(string(*path))
	}
	if location, ok := target.(*setting.Location); ok && *location != "" && !location.IsURL() {
		path, err := d.resolve(string(*location))
		*location = setting.Location(path)
		return err
	}
	return err
}

// startsWithTag looks in the source, since the library keeps no trace of the tag in "! private".
func (d decoder) startsWithTag(node *yaml.Node) bool {
	if node.Line > len(d.lines) {
		return false
	}
	line := []rune(d.lines[node.Line-1])
	return node.Column <= len(line) && line[node.Column-1] == '!'
}

// readText takes any single value as text. The library would fill a duration
// from a bare number, as nanoseconds.
func readText(node *yaml.Node, target encoding.TextUnmarshaler) error {
	var text string
	if err := node.Decode(&text); err != nil {
		return err
	}
	return target.UnmarshalText([]byte(text))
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

func readJSON(node *yaml.Node, j *setting.JSON) error {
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
	case reflect.Map, reflect.Struct:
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

func (d decoder) resolve(path string) (setting.Path, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		return setting.Path(filepath.Join(home, path[1:])), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(d.dir, path)
	}
	return setting.Path(path), nil
}
