package guard_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/guard"
)

func answering(verdict guard.Verdict, err error) guard.Guard {
	return guard.Func(func(context.Context, guard.Subject) (guard.Verdict, error) { return verdict, err })
}

func appending(suffix string) guard.Guard {
	return guard.Func(func(_ context.Context, s guard.Subject) (guard.Verdict, error) {
		return guard.Rewrite(s.Text + suffix), nil
	})
}

func TestChainRunsGuardsInOrder(t *testing.T) {
	for want, chain := range map[string]guard.Chain{
		"a":   nil,
		"abc": {appending("b"), answering(guard.Verdict{}, nil), answering(guard.Pass(), nil), appending("c")},
		"":    {answering(guard.Rewrite(""), nil)},
	} {
		got, err := chain.Apply(t.Context(), guard.Subject{Text: "a"})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestChainBlocks(t *testing.T) {
	const failed = "blocked because a guard failed"
	panicking := guard.Func(func(context.Context, guard.Subject) (guard.Verdict, error) { panic("in /srv/app") })
	for name, c := range map[string]struct {
		guard        guard.Guard
		shown, cause string
	}{
		"a block":             {answering(guard.Block("no refunds"), nil), "no refunds", ""},
		"a block, no reason":  {answering(guard.Block(""), nil), "blocked by a guard", ""},
		"an error":            {answering(guard.Pass(), errors.New("classifier is down")), failed, "guard 1 (guard.Func): classifier is down"},
		"a panic":             {panicking, failed, "panic: in /srv/app"},
		"a nil guard":         {nil, failed, "nil pointer"},
		"a rewrite, not JSON": {appending("x"), failed, "not a JSON object"},
		"a rewrite, a list":   {answering(guard.Rewrite("[]"), nil), failed, "not a JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			later := guard.Func(func(context.Context, guard.Subject) (guard.Verdict, error) {
				t.Error("a guard ran after the block")
				return guard.Pass(), nil
			})
			got, err := guard.Chain{c.guard, later}.Apply(t.Context(), guard.Subject{Tool: "t", Text: "{}"})
			assert.Empty(t, got)
			require.EqualError(t, err, c.shown)
			require.NoError(t, errors.Unwrap(err))
			var blocked *guard.Blocked
			require.ErrorAs(t, err, &blocked)
			if c.cause == "" {
				assert.NoError(t, blocked.Cause())
			} else {
				assert.ErrorContains(t, blocked.Cause(), c.cause)
			}
		})
	}
}
