package main

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

func TestAScoutThatNeverEndsLeavesMoneyForTheAnswer(t *testing.T) {
	c := temporaltest.Start(t).Client(t, client.Options{})
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("README", []byte("It brews tea.\n"), 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()

	scout := func(task string) llm.Call {
		return llmtest.Call("delegate", map[string]string{"agent": "scout", "task": task})
	}
	read := llmtest.Say("Reading.", llmtest.Call("read_file", `{"path":"README"}`))
	byTask := map[string]llm.Model{
		"What is it?":    llmtest.Script(llmtest.Say("", scout("Read for ever."), scout("Read it once.")), llmtest.Echo()),
		"Read it once.":  llmtest.Script(read, llmtest.Echo()),
		"Read for ever.": read,
	}
	fiveCentsACall := llmtest.Func(func(ctx context.Context, req llm.Request) (llm.Reply, error) {
		reply, err := byTask[req.Messages[0].Text].Complete(ctx, req)
		reply.Usage = llm.Usage{InputTokens: 25_000, OutputTokens: 5000}
		return reply, err
	})

	result, err := research(ctx, c, fiveCentsACall, "What is it?")
	require.NoError(t, err)
	assert.Equal(t, protocol.StopDone, result.Stop)
	assert.Contains(t, result.Text, "It brews tea.")
	assert.Equal(t, 0.45, result.Cost, "two steps of the lead, two of one scout, and the other's whole budget")
}
