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

func TestTheParentHoldsTheAgentToItsBudget(t *testing.T) {
	c := temporaltest.Start(t).Client(t, client.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	voucher := llmtest.Say("", llmtest.Call("send_voucher", voucherArguments{Euros: 15}))
	model := llmtest.Script(voucher, voucher, llmtest.Say(`{"team": "shipping", "urgent": false}`))
	require.NoError(t, run(ctx, c, model))

	requests := model.Requests()
	last := requests[len(requests)-1]
	assert.Contains(t, last.System, "billing, shipping or product")
	assert.Contains(t, last.Messages[2].Results[0].Content, "sent a voucher for 15 euros")
	assert.Contains(t, last.Messages[4].Results[0].Content, "20 euros at most")
}
