package cel_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/approval"
	"github.com/toolloop/toolloop/approval/cel"
)

func evaluate(t *testing.T, expression, arguments string) (bool, error) {
	when, err := cel.Compile(expression)
	require.NoError(t, err, expression)
	return when(t.Context(), approval.Call{
		Tool: "refund", Arguments: json.RawMessage(arguments), Context: map[string]string{"tenant": "acme"}, RequestedBy: "ana", Private: true,
	})
}

func TestConditions(t *testing.T) {
	for _, c := range []struct{ expression, arguments string }{
		{`tool == 'refund' && context.tenant == 'acme' && requested_by == 'ana' && private`, ``},
		{`!has(args.cents) && !has(context.region) && args.?cents.orValue(7) == 7`, `{}`},
		{`args.order.lowerAscii().startsWith('x') && args.order.matches('^X[0-9]+$')`, `{"order":"X12"}`},
		{`args.urgent`, `{"urgent":true}`},
		{`args.note == null && args.note != 0 && args.text != 5`, `{"note":null,"text":"5"}`},
		{`args.items.all(i, i.cents < 10) && args.items.map(i, i.cents * 2) == [2, 5]`, `{"items":[{"cents":1},{"cents":2.5}]}`},
		{`args.to == {'a': 1} && {'a': 1} == args.to && args.to.exists(k, k == 'a') && size(args.to) == 1`, `{"to":{"a":1}}`},
		{`args.a + 'b' == 'ab' && args.a < 'b' && [1] + [2] == [1, 2]`, `{"a":"a"}`},
		{`timestamp(args.at) - duration('1h') < timestamp('2030-01-01T00:00:00Z')`, `{"at":"2030-01-01T00:30:00Z"}`},
		{`args.n == 5000 && args.n == 5000.0 && args.n in [5000] && args.n % 2 == 0`, `{"n":5e3}`},
		{`args.n > 5000 && 5000 < args.n && args.n != 5000 && !(args.n in [5000, 5000.0])`, `{"n":5000.0000000000000001}`},
		{`args.n > 9007199254740992 && args.n > 9007199254740992.0 && !(args.n in [9007199254740992])`, `{"n":9007199254740993.0}`},
		{`args.n > 9223372036854775807 && args.n == 18446744073709551615u`, `{"n":18446744073709551615}`},
		{`args.n > 100 && args.m > 0 && args.m < 0.001`, `{"n":1e400,"m":1e-400}`},
		{`args.n <= 49.99 && args.n >= 49.99 && args.n in [49.99]`, `{"n":49.990}`},
		{`args.count * args.price == 29.97 && int(args.price * 100) == 999 && int(args.price * 100.0) == 999`, `{"count":3,"price":9.99}`},
		{`args.a + args.b == 0.3 && args.c / 100 > 50 && int(args.c / 100) == 50`, `{"a":0.1,"b":0.2,"c":5001}`},
		{`args.n * 2 > args.n && double('1.5') == 1.5 && string(args.n) == '9223372036854775807'`, `{"n":9223372036854775807}`},
		{`args.cents == 1`, `{"cents":1,"env":{"proxy":"a","PROXY":"b"}}`},
	} {
		for expression, want := range map[string]bool{c.expression: true, "!(" + c.expression + ")": false} {
			got, err := evaluate(t, expression, c.arguments)
			assert.NoError(t, err, expression)
			assert.Equal(t, want, got, expression)
		}
	}
}

func TestComparisonsAgreeWithExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, limit := range []string{"0", "5000", "-5000", "49.99", "9007199254740992", "9007199254740993", "9223372036854775807", "1e20"} {
		when, err := cel.Compile(fmt.Sprintf("(args.n < %[1]s ? -1 : %[1]s < args.n ? 1 : args.n == %[1]s ? 0 : 9) == args.sign", limit))
		require.NoError(t, err)
		for range 200 {
			sign, places := random.IntN(3)-1, random.IntN(30)
			n, _ := new(big.Rat).SetString(limit)
			step, _ := new(big.Rat).SetString(fmt.Sprintf("%de-%d", sign*(1+random.IntN(9)), places))
			arguments := fmt.Sprintf(`{"n":%s,"sign":%d}`, n.Add(n, step).FloatString(places+2), sign)
			right, err := when(t.Context(), approval.Call{Arguments: json.RawMessage(arguments)})
			require.NoError(t, err)
			require.True(t, right, "%s against %s", arguments, limit)
		}
	}
}

func TestMistakesAreNamedAtCompileTime(t *testing.T) {
	for expression, want := range map[string]string{
		`arg.cents < 5`:           "when:1:1: undeclared reference to 'arg'",
		"private &&\n args.n = 5": "when:2:9",
		`tool > 5`:                "no matching overload",
		`context.limit > 5`:       "no matching overload",
		`tool`:                    "has the type string",
		`args.a.matches('[')`:     "invalid matches argument",
		`args.a.beginsWith('x')`:  "beginsWith",
		``:                        "Syntax error",
	} {
		_, err := cel.Compile(expression)
		assert.ErrorContains(t, err, want, expression)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct{ expression, arguments, want string }{
		{`args.cents < 5`, `{}`, "no such key: cents"},
		{`args.cents != 5`, `{}`, "no such key: cents"},
		{`args.cents < 5`, `{"cents":"1"}`, "cannot compare string and int"},
		{`args.cents < 5`, `{"cents":null}`, "cannot compare null_type and int"},
		{`args.cents`, `{"cents":1}`, "gave a int"},
		{`1 / args.n > 0`, `{"n":0.0}`, "division by zero"},
		{`args.cents < 5`, `{"cents":1,"c\u0065nts":900}`, `"cents" twice`},
		{`args.cents < 5`, `{"cents":1,"Cents":900}`, `"Cents"`},
		{`args['cents'] < 5`, `{"cents":1,"centſ":900}`, `"centſ"`},
		{`has(args.force)`, `{"FORCE":true}`, `"FORCE"`},
		{`'force' in args`, `{"FORCE":true}`, `"FORCE"`},
		{`args.?force.orValue(false)`, `{"FORCE":true}`, `"FORCE"`},
		{`args.items.exists(i, has(i.force))`, `{"items":[{"Force":true}]}`, `"Force"`},
		{`true`, `{"n":1e999999999}`, "exponent"},
		{`true`, `[]`, "not a JSON object"},
		{`true`, `{} {}`, "not a JSON object"},
		{`true`, strings.Repeat(`{"a":`, 20_000) + "1" + strings.Repeat("}", 20_000), "not a JSON object"},
		{`args.l.all(a, args.s.contains(args.s))`, `{"l":[1,2,3],"s":"` + strings.Repeat("a", 8000) + `"}`, "cost limit"},
		{`args.l.all(a, args.l.all(b, a == b))`, `{"l":[` + strings.Repeat("1,", 600) + `1]}`, "cost limit"},
	} {
		matched, err := evaluate(t, c.expression, c.arguments)
		assert.ErrorContains(t, err, c.want, c.expression)
		assert.False(t, matched)
	}
}

func TestEvaluationEndsWithItsContext(t *testing.T) {
	when, err := cel.Compile(`args.l.all(a, a == 1)`)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = when(ctx, approval.Call{Arguments: json.RawMessage(`{"l":[` + strings.Repeat("1,", 600) + `1]}`)})
	assert.ErrorContains(t, err, "interrupted")
}
