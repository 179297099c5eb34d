// Package setting holds the kinds of value that all parts of the configuration
// are made of, and the ways in which a part takes a hand in its own decoding.
package setting

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Path is relative to the configuration file, or starts with ~/. Once decoded it is absolute.
type Path string

// Location is a [Path] or a URL.
type Location string

// IsURL tells the two apart.
func (l Location) IsURL() bool { return strings.Contains(string(l), "://") }

// Expression is source code. The decoder refuses one whose leading ! YAML would take for a tag.
type Expression string

// JSON is a YAML mapping, as JSON.
type JSON json.RawMessage

// IsOff reports whether a switch that is on by default was set to false.
func IsOff(value *bool) bool { return value != nil && !*value }

// Validator is a mapping that checks its keys, and fills in its defaults, once it is decoded.
type Validator interface {
	Validate() error
}

// Extender is a mapping in which one key chooses what further keys there are,
// as a tool's type does.
type Extender interface {
	// Extend is called when the mapping's own keys are decoded. It returns a
	// pointer to the struct that takes the further ones.
	Extend() (any, error)
}

// KeyError is a mistake in one key of a mapping, and is reported with that key's line.
type KeyError struct{ Key, Problem string }

func (e *KeyError) Error() string { return e.Key + " " + e.Problem }

// Errorf returns a [KeyError]. The message follows the key's name.
func Errorf(key, format string, args ...any) error {
	return &KeyError{key, fmt.Sprintf(format, args...)}
}
