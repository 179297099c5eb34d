package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func TestEachShopGetsItsOwnPolicyAndOrders(t *testing.T) {
	c := temporaltest.Start(t).Client(t, client.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	model := llmtest.Script(llmtest.Say("",
		llmtest.Call("read_file", `{"path":"returns.md"}`),
		llmtest.Call("days_since_delivery", orderArguments{"1001"}),
		llmtest.Call("days_since_delivery", orderArguments{"2002"}),
	), llmtest.Echo())
	require.NoError(t, run(ctx, c, model, "tenants"))

	requests := model.Requests()
	acme, globex := requests[1].Messages[2].Results, requests[len(requests)-1].Messages[2].Results
	assert.Contains(t, acme[0].Content, "30 days")
	assert.JSONEq(t, `{"result":12}`, acme[1].Content)
	assert.Contains(t, acme[2].Content, "there is no such order")
	assert.Contains(t, globex[0].Content, "7 days")
	assert.JSONEq(t, `{"result":9}`, globex[1].Content)
	assert.JSONEq(t, `{"result":1}`, globex[2].Content)
}
