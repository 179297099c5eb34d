package approval_test

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/approval"
	"github.com/toolloop/toolloop/approval/cel"
)

// BenchmarkCheck is what three rules and one signature add to a call, with 100
// keys in the file, beside the cryptography alone.
func BenchmarkCheck(b *testing.B) {
	b.Run("bare ed25519", func(b *testing.B) {
		public, private, err := ed25519.GenerateKey(nil)
		require.NoError(b, err)
		signature := ed25519.Sign(private, []byte(anasGrant.Statement))
		for b.Loop() {
			require.True(b, ed25519.Verify(public, []byte(anasGrant.Statement), signature))
		}
	})
	b.Run("rules and signature", func(b *testing.B) {
		var list []approval.Rule
		for _, expression := range []string{"args.cents <= 5000", "args.order.startsWith('X')", "args.cents > 100000"} {
			when, err := cel.Compile(expression)
			require.NoError(b, err)
			list = append(list, approval.Rule{When: when, Then: approval.Ask, Approvers: "finance"})
		}
		rules, err := approval.NewRules(list...)
		require.NoError(b, err)
		ana, others := newKey(b), ""
		for i := range 99 {
			others += line(fmt.Sprintf("user%d@corp.example", i), newKey(b))
		}
		approvers, signature := load(b, writeFile(b, others+line(anasGrant.By, ana))), sign(b, ana, anasGrant)
		call := approval.Call{Tool: "refund", Arguments: json.RawMessage(`{"order":"A-1041","cents":250000,"reason":"It arrived broken."}`)}
		for b.Loop() {
			rule, err := rules.Match(b.Context(), call)
			require.NoError(b, err)
			_, err = approvers.Verify(anasGrant, signature, rule.Approvers)
			require.NoError(b, err)
		}
	})
}
