package guard_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolloop/toolloop/guard"
)

func Example() {
	noDrafts := guard.Func(func(_ context.Context, s guard.Subject) (guard.Verdict, error) {
		if strings.Contains(s.Text, "DRAFT") {
			return guard.Block("drafts are not for the model"), nil
		}
		return guard.Pass(), nil
	})
	guards := guard.Set{
		ToolResult: guard.Chain{guard.StripInvisible(), guard.RedactSecrets("correct-horse"), noDrafts},
	}

	for _, result := range []string{`{"text":"pass\u200bword: correct-horse"}`, `{"text":"DRAFT prices"}`} {
		text, err := guards.ToolResult.Apply(context.Background(), guard.Subject{Tool: "read_file", Text: result})
		if err != nil {
			text = err.Error()
		}
		fmt.Println(text)
	}
	// Output:
	// {"text":"password: [redacted: secret]"}
	// drafts are not for the model
}
