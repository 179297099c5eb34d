package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// Duration is a time.Duration that reads and writes as text, such as "24h".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) {
	return []byte(time.Duration(d).String()), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf(`%.40q is not a duration such as "90s" or "24h"`, text)
	}
	*d = Duration(parsed)
	return nil
}

// decodeShorthand reads a bare string into short, and an object into full. It
// refuses unknown keys: with "arguments" misspelt, a grant would otherwise run
// the code that its sender meant to replace.
func decodeShorthand[T any](data []byte, short *string, full *T) error {
	if isString(data) {
		return json.Unmarshal(data, short)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(full)
}

func isString(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte(`"`))
}

// withoutNull treats an explicit null, as other SDKs send for an unset field,
// as absent.
func withoutNull(raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 || string(raw) == "null" {
		return nil
	}
	return raw
}

// checkSize measures a value as Temporal will store it.
func checkSize[T string | json.RawMessage | map[string]string](name string, value T, limit int) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("%s is not valid JSON", name)
	}
	if len(encoded) > limit {
		return fmt.Errorf("%s is too large: %d bytes as JSON, and the limit is %d", name, len(encoded), limit)
	}
	return nil
}
