package cel

import (
	"math/big"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// Plain CEL rounds an integer to compare it with a double, and cannot multiply
// the two. Since a model chooses between 10 and 10.5, a rule would work for some
// calls and not for others. These functions take the place of CEL's own.
var replacements = map[string]func(...ref.Val) ref.Val{
	operators.Less:          order(func(sign int) bool { return sign < 0 }),
	operators.LessEquals:    order(func(sign int) bool { return sign <= 0 }),
	operators.Greater:       order(func(sign int) bool { return sign > 0 }),
	operators.GreaterEquals: order(func(sign int) bool { return sign >= 0 }),
	operators.Equals:        func(v ...ref.Val) ref.Val { return types.Bool(equal(v[0], v[1])) },
	operators.NotEquals:     func(v ...ref.Val) ref.Val { return types.Bool(!equal(v[0], v[1])) },

	operators.Add:      arithmetic((*big.Rat).Add, traits.Adder.Add),
	operators.Subtract: arithmetic((*big.Rat).Sub, traits.Subtractor.Subtract),
	operators.Multiply: arithmetic((*big.Rat).Mul, traits.Multiplier.Multiply),
	operators.Divide:   divide,

	// A result may be of another numeric type than CEL's checker expects.
	overloads.TypeConvertInt:    convert(types.IntType),
	overloads.TypeConvertDouble: convert(types.DoubleType),
	overloads.TypeConvertString: convert(types.StringType),
}

func exactNumbers(step interpreter.Interpretable) (interpreter.Interpretable, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok || replacements[call.Function()] == nil {
		return step, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), replacements[call.Function()]), nil
}

func equal(a, b ref.Val) bool {
	if x, y := exactValue(a), exactValue(b); x != nil && y != nil {
		return x.Cmp(y) == 0
	}
	return types.Equal(a, b) == types.True
}

func order(holds func(sign int) bool) func(...ref.Val) ref.Val {
	return func(v ...ref.Val) ref.Val {
		if x, y := exactValue(v[0]), exactValue(v[1]); x != nil && y != nil {
			return types.Bool(holds(x.Cmp(y)))
		}
		if left, ok := v[0].(traits.Comparer); ok {
			if sign, ok := left.Compare(v[1]).(types.Int); ok {
				return types.Bool(holds(int(sign)))
			}
		}
		return mismatch("compare", v)
	}
}

// arithmetic uses exact for numbers, and plain for strings, lists and times.
func arithmetic[T any](exact func(z, x, y *big.Rat) *big.Rat, plain func(T, ref.Val) ref.Val) func(...ref.Val) ref.Val {
	return func(v ...ref.Val) ref.Val {
		if x, y := exactValue(v[0]), exactValue(v[1]); x != nil && y != nil {
			return newNumber(exact(new(big.Rat), x, y))
		}
		if left, ok := v[0].(T); ok {
			return plain(left, v[1])
		}
		return mismatch("calculate with", v)
	}
}

func divide(v ...ref.Val) ref.Val {
	if equal(v[1], types.IntZero) {
		return types.NewErr("division by zero")
	}
	return arithmetic((*big.Rat).Quo, traits.Divider.Divide)(v...)
}

func convert(to ref.Type) func(...ref.Val) ref.Val {
	return func(v ...ref.Val) ref.Val { return v[0].ConvertToType(to) }
}

func mismatch(verb string, v []ref.Val) ref.Val {
	return types.NewErr("cannot %s %s and %s", verb, v[0].Type().TypeName(), v[1].Type().TypeName())
}
