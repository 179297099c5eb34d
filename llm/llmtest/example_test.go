package llmtest_test

import (
	"context"
	"fmt"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func ExampleScript() {
	model := llmtest.Script(
		llmtest.Say("Let me look.", llmtest.Call("stock", `{"sku":"mug"}`)),
		llmtest.Echo(),
	)

	messages := []llm.Message{{Role: llm.RoleUser, Text: "How many mugs are left?"}}
	first, _ := model.Complete(context.Background(), llm.Request{Messages: messages})
	fmt.Println(first.Message.Text, first.Message.Calls[0].Name)

	messages = append(messages, first.Message, llm.Message{Role: llm.RoleTool, Results: []llm.Result{{Content: `{"result":12}`}}})
	second, _ := model.Complete(context.Background(), llm.Request{Messages: messages})
	fmt.Println(second.Message.Text)
	// Output:
	// Let me look. stock
	// {"result":12}
}
