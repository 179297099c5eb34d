package worker_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"go.temporal.io/sdk/testsuite"

	"github.com/toolloop/toolloop/guard"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

func ExamplePlugin_RegisterForTest() {
	stock := tool.New("stock", "Count the mugs.", func(context.Context, struct{}) (int, error) { return 12, nil }, tool.Policy{})

	model := llmtest.Script(llmtest.Say("Let me look.", llmtest.Call("stock", "{}")), llmtest.Echo())
	plugin, err := worker.NewPlugin(worker.Options{Model: model, Tools: []*tool.Tool{stock}})
	if err != nil {
		log.Fatal(err)
	}
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent())
	env := suite.NewTestWorkflowEnvironment()
	plugin.RegisterForTest(env)
	env.ExecuteWorkflow(protocol.Workflow, protocol.Input{Task: "How many mugs are left?"}, nil)

	var result protocol.Result
	err = env.GetWorkflowResult(&result)
	fmt.Println(result.Text, result.Stop, err)
	// Output: {"result":12} done <nil>
}

func ExampleOptions_guards() {
	model := llmtest.Script()

	short := guard.Func(func(_ context.Context, s guard.Subject) (guard.Verdict, error) {
		if len(s.Text) > 2000 {
			return guard.Block("a question is at most 2,000 bytes"), nil
		}
		return guard.Pass(), nil
	})
	plugin, err := worker.NewPlugin(worker.Options{Model: model, Guards: guard.Set{Input: guard.Chain{short}}})
	if err != nil {
		log.Fatal(err)
	}

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent())
	env := suite.NewTestWorkflowEnvironment()
	plugin.RegisterForTest(env)
	env.ExecuteWorkflow(protocol.Workflow, protocol.Input{Task: strings.Repeat("Why? ", 500)}, nil)

	var result protocol.Result
	err = env.GetWorkflowResult(&result)
	fmt.Println(result.Stop, result.Text, err)
	// Output: blocked a question is at most 2,000 bytes <nil>
}
