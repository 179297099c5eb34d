// Package cel makes the condition of an approval rule from an expression in the
// Common Expression Language (https://cel.dev).
//
// An expression sees these variables:
//
//	args          map     the call's arguments
//	tool          string  the tool's name
//	context       map     the run's context, from string to string
//	requested_by  string  who started the run
//	private       bool    whether the run has read private data
//
// It may use CEL's string extensions, such as lowerAscii and split, and optional
// fields, as in args.?cents.orValue(0).
//
// # Numbers
//
// JSON has one kind of number, and so has a rule: 5000, 5000.0 and 5e3 are the
// same. Comparisons and + - * / are exact, for any mix of integers and decimals.
// Unlike in plain CEL, division keeps its fraction; int(x / y) drops it.
//
// # Failures
//
// A condition fails, which refuses the call, if it reads a key that is absent
// (test with has), orders a string against a number, or costs too much. It also
// fails if the tool could read the arguments otherwise than the rule does: when
// an object has a key twice, or when the rule reads "cents" and the object has
// "Cents", which Go's JSON decoder takes for the same field.
package cel

import (
	"context"
	"fmt"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/ext"

	"github.com/toolloop/toolloop/approval"
)

// costLimit is in CEL's units: about one for a step, or for ten bytes of text.
const costLimit = 1_000_000

// Compile returns the condition that expression states, for [approval.Rule.When].
// An error gives the line and column of the mistake.
func Compile(expression string) (func(context.Context, approval.Call) (bool, error), error) {
	env, err := cel.NewEnv(
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("tool", cel.StringType),
		cel.Variable("context", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("requested_by", cel.StringType),
		cel.Variable("private", cel.BoolType),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.OptionalTypes(),
		ext.Strings(),
	)
	if err != nil {
		return nil, err
	}
	ast, issues := env.CompileSource(common.NewStringSource(expression, "when"))
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if kind := ast.OutputType(); !kind.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("a condition must be true or false, and this one has the type %s", kind)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit), cel.InterruptCheckFrequency(100), cel.CustomDecorator(exactNumbers))
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, call approval.Call) (bool, error) { return evaluate(ctx, program, call) }, nil
}

func evaluate(ctx context.Context, program cel.Program, call approval.Call) (bool, error) {
	args, err := decodeArguments(call.Arguments)
	if err != nil {
		return false, err
	}
	value, _, err := program.ContextEval(ctx, map[string]any{
		"args":         args,
		"tool":         call.Tool,
		"context":      call.Context,
		"requested_by": call.RequestedBy,
		"private":      call.Private,
	})
	if err != nil {
		return false, err
	}
	matched, ok := value.Value().(bool)
	if !ok {
		return false, fmt.Errorf("a condition must be true or false, and this one gave a %s", value.Type().TypeName())
	}
	return matched, nil
}
