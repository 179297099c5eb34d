package approval_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/approval"
)

func isTool(name string) func(context.Context, approval.Call) (bool, error) {
	return func(_ context.Context, call approval.Call) (bool, error) { return call.Tool == name, nil }
}

func TestTheFirstRuleThatMatchesDecides(t *testing.T) {
	rules, err := approval.NewRules(
		approval.Rule{When: isTool("read"), Then: approval.Allow},
		approval.Rule{Name: "payments", When: isTool("pay"), Then: approval.Ask, Quorum: 2},
		approval.Rule{When: isTool("pay"), Then: approval.Allow},
	)
	require.NoError(t, err)
	for tool, want := range map[string]string{"read": "rule 1", "pay": "payments"} {
		rule, err := rules.Match(t.Context(), approval.Call{Tool: tool})
		require.NoError(t, err)
		assert.Equal(t, want, rule.Name)
	}
	for _, rules := range []*approval.Rules{rules, nil} {
		rule, err := rules.Match(t.Context(), approval.Call{Tool: "other"})
		require.NoError(t, err)
		assert.Nil(t, rule)
	}
}

func TestARuleThatFailsDenies(t *testing.T) {
	for want, when := range map[string]func(context.Context, approval.Call) (bool, error){
		"rule 1: no ledger":    func(context.Context, approval.Call) (bool, error) { return true, errors.New("no ledger") },
		"rule 1: panic: a bug": func(context.Context, approval.Call) (bool, error) { panic("a bug") },
	} {
		rules, err := approval.NewRules(approval.Rule{When: when, Then: approval.Allow}, approval.Rule{When: isTool(""), Then: approval.Allow})
		require.NoError(t, err)
		rule, err := rules.Match(t.Context(), approval.Call{})
		assert.EqualError(t, err, want)
		assert.Equal(t, &approval.Rule{Name: "rule 1", Then: approval.Deny}, rule)
	}
}

func TestNewRulesRefusesMistakes(t *testing.T) {
	for want, rule := range map[string]approval.Rule{
		"rule 2: it has no condition":  {Then: approval.Allow},
		`the action is "permit"`:       {When: isTool(""), Then: "permit"},
		"the quorum is -1":             {When: isTool(""), Then: approval.Ask, Quorum: -1},
		"allow asks nobody":            {When: isTool(""), Then: approval.Allow, Approvers: "finance"},
		`two rules are named "rule 1"`: {Name: "rule 1", When: isTool(""), Then: approval.Deny},
	} {
		_, err := approval.NewRules(approval.Rule{When: isTool(""), Then: approval.Ask}, rule)
		assert.ErrorContains(t, err, want)
	}
}
