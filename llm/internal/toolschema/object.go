package toolschema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// object is a JSON object that keeps the order of its keys. Its values are JSON text.
type object struct {
	keys   []string
	values map[string]string
}

func newObject() *object { return &object{values: map[string]string{}} }

// parseObject reads anything but an object as an empty one.
func parseObject(value gjson.Result) *object {
	o := newObject()
	if value.IsObject() {
		for key, member := range value.ForEach {
			o.set(key.Str, member.Raw)
		}
	}
	return o
}

func (o *object) get(key string) gjson.Result { return gjson.Parse(o.values[key]) }

func (o *object) has(key string) bool { return o.values[key] != "" }

func (o *object) set(key, value string) {
	if !o.has(key) {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

// take removes a key and returns its value.
func (o *object) take(key string) gjson.Result {
	value := o.get(key)
	delete(o.values, key)
	o.keys = slices.DeleteFunc(o.keys, func(k string) bool { return k == key })
	return value
}

// fill adds the keys of other that o lacks.
func (o *object) fill(other *object) {
	for _, key := range other.keys {
		if !o.has(key) {
			o.set(key, other.values[key])
		}
	}
}

func (o *object) String() string {
	members := make([]string, len(o.keys))
	for i, key := range o.keys {
		members[i] = quote(key) + ":" + o.values[key]
	}
	return "{" + strings.Join(members, ",") + "}"
}

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return string(quoted)
}
