// Package editor lays out a call's arguments as the fields of a form, and reads
// the form back. What a person did not touch stays exactly as it was.
package editor

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// Kind says how a field is typed.
type Kind string

// The kinds of field.
const (
	Text    Kind = "text"
	Lines   Kind = "lines" // a list of texts, one on each line
	Number  Kind = "number"
	Boolean Kind = "boolean"
	JSON    Kind = "json" // null, an empty object, or more than there are fields for
)

// maxFields is where lists and objects stop being taken apart.
const maxFields = 200

// Field is one value among the arguments.
type Field struct {
	// Name is the form's own name for it. Label is its path, in the model's words.
	Name, Label string
	Kind        Kind
	Value       string
	// Spelled says that Value has invisible characters, written as <U+202E>.
	Spelled bool

	set func(any)
}

// FieldName is the name of the field at an index.
func FieldName(i int) string { return fmt.Sprint("field", i) }

// Rows is a height that suits the value.
func (f Field) Rows() int { return min(strings.Count(f.Value, "\n")+1+len(f.Value)/200, 30) }

// Form is the fields of one call.
type Form struct {
	Fields    []Field
	arguments any
}

// New makes the same form whenever it is given the same arguments.
func New(arguments json.RawMessage) (*Form, error) {
	f := &Form{}
	var err error
	if f.arguments, err = decode(arguments); err != nil {
		return nil, err
	}
	if object, ok := f.arguments.(map[string]any); ok {
		f.addMembers("", object)
	} else {
		f.add("arguments", f.arguments, func(v any) { f.arguments = v })
	}
	return f, nil
}

func (f *Form) addMembers(prefix string, object map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		f.add(prefix+key, object[key], func(v any) { object[key] = v })
	}
}

func (f *Form) add(label string, value any, set func(any)) {
	field := Field{Name: FieldName(len(f.Fields)), Label: label, Kind: JSON, set: set}
	switch v := value.(type) {
	case string:
		field.Kind = Text
		field.Value, field.Spelled = spell(v)
	case json.Number:
		field.Kind, field.Value = Number, v.String()
	case bool:
		field.Kind, field.Value = Boolean, fmt.Sprint(v)
	case map[string]any:
		if len(v) > 0 && len(f.Fields)+len(v) <= maxFields {
			f.addMembers(label+" › ", v)
			return
		}
	case []any:
		if lines, ok := asLines(v); ok {
			field.Kind, field.Value = Lines, lines
		} else if len(f.Fields)+len(v) <= maxFields {
			for i := range v {
				f.add(fmt.Sprintf("%s › %d", label, i+1), v[i], func(item any) { v[i] = item })
			}
			return
		}
	}
	if field.Kind == JSON {
		field.Value, field.Spelled = spell(encode(value, "  "))
	}
	f.Fields = append(f.Fields, field)
}

func asLines(list []any) (string, bool) {
	var lines []string
	for _, item := range list {
		line, _ := item.(string)
		if _, spelled := spell(line); spelled || line == "" || strings.Contains(line, "\n") {
			return "", false
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), true
}

// Apply returns the edited arguments, or nil if nothing was changed. Even if it
// fails, the fields then hold what was typed.
func (f *Form) Apply(posted url.Values) (json.RawMessage, error) {
	var problems []error
	changed := false
	for i := range f.Fields {
		field := &f.Fields[i]
		if !posted.Has(field.Name) {
			problems = append(problems, fmt.Errorf("%.80q is missing from the form", field.Label))
			continue
		}
		typed := Typed(posted.Get(field.Name))
		if typed == field.Value {
			continue
		}
		field.Value, changed = typed, true
		value, err := field.parse()
		if err != nil {
			problems = append(problems, fmt.Errorf("%.80q %w", field.Label, err))
		}
		field.set(value)
	}
	if err := errors.Join(problems...); err != nil || !changed {
		return nil, err
	}
	return json.RawMessage(encode(f.arguments, "")), nil
}

// Typed undoes what a browser does to the lines of a textarea.
func Typed(posted string) string { return strings.ReplaceAll(posted, "\r\n", "\n") }
