package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolloop/toolloop/internal/app/config/setting"
)

// decoder fills structs from YAML nodes. The library's own strict mode cannot
// serve: it stops at a custom type, skips keys that have no value, and gives no
// line for a contradiction.
type decoder struct {
	dir string
	// lines are the source, for what a node does not keep.
	lines []string
}

// nested is a type that decodes a mapping in a way of its own.
type nested interface {
	decode(d decoder, node *yaml.Node, line int, path string) error
}

func (s *Section[T]) decode(d decoder, node *yaml.Node, line int, path string) error {
	s.On, s.Line = true, line
	return d.mapping(node, line, path, &s.Value)
}

func lineError(line int, path string, err error) error {
	if path == "" {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return fmt.Errorf("line %d: %s: %w", line, path, err)
}

// mapping fills a struct and the structs that extend it, and validates each.
func (d decoder) mapping(node *yaml.Node, line int, path string, target any) error {
	pairs, err := pairsOf(node)
	if err != nil {
		return lineError(line, path, err)
	}
	var keys []string
	var validators []setting.Validator
	for {
		fields := fieldsOf(target)
		keys = slices.AppendSeq(keys, maps.Keys(fields))
		for _, p := range pairs {
			if field, known := fields[p.key]; known {
				if err := d.value(p, strings.TrimPrefix(path+"."+p.key, "."), field); err != nil {
					return err
				}
			}
		}
		if v, ok := target.(setting.Validator); ok {
			validators = append(validators, v)
		}
		extender, ok := target.(setting.Extender)
		if !ok {
			break
		}
		if target, err = extender.Extend(); err != nil {
			return lineError(lineOf(err, pairs, line), path, err)
		}
	}
	slices.Sort(keys)
	for _, p := range pairs {
		if !slices.Contains(keys, p.key) {
			return lineError(p.line, path, fmt.Errorf("unknown key %.60q; the keys here are %s", p.key, strings.Join(keys, ", ")))
		}
	}
	for _, v := range validators {
		if err := v.Validate(); err != nil {
			return lineError(lineOf(err, pairs, line), path, err)
		}
	}
	return nil
}

// fieldsOf returns the fields of a struct and of those it embeds, by their yaml tags.
func fieldsOf(target any) map[string]reflect.Value {
	value, fields := reflect.ValueOf(target).Elem(), map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(value.Type()) {
		if key := field.Tag.Get("yaml"); key != "" {
			fields[key] = value.FieldByIndex(field.Index)
		}
	}
	return fields
}

func lineOf(err error, pairs []pair, otherwise int) int {
	if at, ok := errors.AsType[*setting.KeyError](err); ok {
		if i := slices.IndexFunc(pairs, func(p pair) bool { return p.key == at.Key }); i >= 0 {
			return pairs[i].line
		}
	}
	return otherwise
}

func (d decoder) value(p pair, path string, field reflect.Value) error {
	if target, ok := field.Addr().Interface().(nested); ok {
		return target.decode(d, p.value, p.line, path)
	}
	switch t := field.Type(); {
	case isMapping(t):
		return d.mapping(p.value, p.line, path, field.Addr().Interface())
	case t.Kind() == reflect.Map && isMapping(t.Elem()):
		field.Set(reflect.MakeMap(t))
		return eachPair(p.value, p.line, path, func(entry pair, path string) error {
			item := reflect.New(t.Elem()).Elem()
			err := d.value(entry, path, item)
			field.SetMapIndex(reflect.ValueOf(entry.key), item)
			return err
		})
	case t.Kind() == reflect.Slice && isMapping(t.Elem()) && p.value.ShortTag() == "!!seq":
		for i, node := range itemsOf(p.value) {
			field.Set(reflect.Append(field, reflect.Zero(t.Elem())))
			if err := d.value(pair{line: node.Line, value: node}, fmt.Sprintf("%s[%d]", path, i), field.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}
	err := d.leaf(p.value, field)
	if errors.As(err, new(*yaml.TypeError)) {
		err = errors.New("expected " + describeType(field.Type()))
	}
	if err != nil {
		return lineError(p.line, path, err)
	}
	return nil
}

// isMapping tells a struct of keys from one that is written as text, such as a CIDR.
func isMapping(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// eachPair visits the entries of a mapping whose keys are names of the user's choice.
func eachPair(node *yaml.Node, line int, path string, visit func(p pair, path string) error) error {
	pairs, err := pairsOf(node)
	if err != nil {
		return lineError(line, path, err)
	}
	for _, p := range pairs {
		if err := visit(p, path+"."+p.key); err != nil {
			return err
		}
	}
	return nil
}
