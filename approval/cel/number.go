package cel

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// These keep exact arithmetic cheap: 1e999999 alone would take a megabyte.
const (
	maxNumberBytes    = 400
	maxExponentDigits = 3
)

// longNumber has more digits than a double can tell apart.
type longNumber struct {
	types.Double // the nearest
	exact        *big.Rat
}

// Equal serves the operator "in", which does not go through exactNumbers.
func (n longNumber) Equal(other ref.Val) ref.Val {
	value := exactValue(other)
	return types.Bool(value != nil && value.Cmp(n.exact) == 0)
}

func parseNumber(text json.Number) (ref.Val, error) {
	if whole, err := text.Int64(); err == nil {
		return types.Int(whole), nil
	}
	_, exponent, _ := strings.Cut(strings.ToLower(string(text)), "e")
	if len(text) > maxNumberBytes || len(strings.TrimLeft(exponent, "+-0")) > maxExponentDigits {
		return nil, fmt.Errorf("the number %.40s has more than %d characters, or more than %d digits in its exponent", text, maxNumberBytes, maxExponentDigits)
	}
	value, _ := new(big.Rat).SetString(string(text))
	return newNumber(value), nil
}

// newNumber returns the plainest CEL value that is exactly value.
func newNumber(value *big.Rat) ref.Val {
	switch {
	case value.IsInt() && value.Num().IsInt64():
		return types.Int(value.Num().Int64())
	case value.IsInt() && value.Num().IsUint64():
		return types.Uint(value.Num().Uint64())
	}
	nearest, _ := value.Float64()
	if written := exactValue(types.Double(nearest)); written != nil && written.Cmp(value) == 0 {
		return types.Double(nearest)
	}
	return longNumber{types.Double(nearest), value}
}

// exactValue returns nil unless v is a finite number. A double stands for the
// decimal that a person would write for it, so 0.1 is one tenth.
func exactValue(v ref.Val) *big.Rat {
	switch v := v.(type) {
	case types.Int:
		return new(big.Rat).SetInt64(int64(v))
	case types.Uint:
		return new(big.Rat).SetUint64(uint64(v))
	case types.Double:
		value, _ := new(big.Rat).SetString(strconv.FormatFloat(float64(v), 'e', -1, 64))
		return value
	case longNumber:
		return v.exact
	}
	return nil
}
