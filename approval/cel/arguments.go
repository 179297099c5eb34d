package cel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// maxArgumentBytes is the most that Temporal lets a payload be.
const maxArgumentBytes = 2 << 20

func decodeArguments(raw json.RawMessage) (ref.Val, error) {
	switch {
	case len(raw) == 0:
		raw = json.RawMessage("{}")
	case len(raw) > maxArgumentBytes:
		return nil, fmt.Errorf("the arguments are larger than %d MiB", maxArgumentBytes>>20)
	case !json.Valid(raw) || bytes.TrimSpace(raw)[0] != '{': // Valid also bounds the nesting
		return nil, errors.New("the arguments are not a JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decodeValue(decoder)
}

func decodeValue(decoder *json.Decoder) (ref.Val, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token {
	case json.Delim('{'):
		return decodeObject(decoder)
	case json.Delim('['):
		return decodeArray(decoder)
	}
	if number, ok := token.(json.Number); ok {
		return parseNumber(number)
	}
	return types.DefaultTypeAdapter.NativeToValue(token), nil
}

func decodeArray(decoder *json.Decoder) (ref.Val, error) {
	var items []ref.Val
	for decoder.More() {
		item, err := decodeValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.Token()
	return types.NewRefValList(types.DefaultTypeAdapter, items), err
}

func decodeObject(decoder *json.Decoder) (ref.Val, error) {
	fields, spellings := map[ref.Val]ref.Val{}, map[string][]types.String{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key := types.String(token.(string))
		if fields[key] != nil {
			return nil, fmt.Errorf("the arguments have the key %.80q twice", key)
		}
		if fields[key], err = decodeValue(decoder); err != nil {
			return nil, err
		}
		folded := fold(key)
		spellings[folded] = append(spellings[folded], key)
	}
	_, err := decoder.Token()
	return object{types.NewRefValMap(types.DefaultTypeAdapter, fields), spellings}, err
}

// fold gives one spelling to all keys that encoding/json takes for the same field.
func fold(key types.String) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, string(key))
}

// object is a map that refuses to look up a key which it also has in another case.
type object struct {
	traits.Mapper
	spellings map[string][]types.String // by folded key
}

func (o object) ambiguity(key ref.Val) ref.Val {
	if key, ok := key.(types.String); ok {
		for _, other := range o.spellings[fold(key)] {
			if other != key {
				return types.NewErr("the arguments have the key %.80q, which a tool could take for %.80q", other, key)
			}
		}
	}
	return nil
}

func (o object) Find(key ref.Val) (ref.Val, bool) {
	if err := o.ambiguity(key); err != nil {
		return err, true
	}
	return o.Mapper.Find(key)
}

func (o object) Get(key ref.Val) ref.Val {
	if err := o.ambiguity(key); err != nil {
		return err
	}
	return o.Mapper.Get(key)
}

func (o object) Contains(key ref.Val) ref.Val {
	if err := o.ambiguity(key); err != nil {
		return err
	}
	return o.Mapper.Contains(key)
}
