package mcp

import (
	"context"
	"fmt"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutcomesReachTheModelAndFaultsDoNot(t *testing.T) {
	overEachTransport(t, func(t *testing.T, r *rig) {
		c := r.connect()
		assert.Len(t, c.Tools(), 11, "from four pages")
		assert.JSONEq(t, `{"text":"{\"id\":9007199254740993}"}`, mustRun(t, c, "s_say_back", `{"id":9007199254740993}`))
		_, err := run(t.Context(), c, "s_fail", `{}`)
		requireTold(t, err, "no such order")
		_, err = run(t.Context(), c, "s_refuse", `{}`)
		requireTold(t, err, "id must be even")
		_, err = run(t.Context(), c, "s_internal", `{}`)
		requireFault(t, err)
		assert.ErrorContains(t, err, "10.0.0.7")
		assert.NotContains(t, r.logged(), "reconnecting")
	})
}

func TestServerThatDiedWhileIdleIsReconnected(t *testing.T) {
	overEachTransport(t, func(t *testing.T, r *rig) {
		const rounds, callers = 3, 8
		c := r.connect()
		for range rounds {
			r.restart()
			var calls sync.WaitGroup
			for i := range callers {
				calls.Go(func() {
					out, err := run(t.Context(), c, "s_say_back", fmt.Sprintf(`{"n":%d}`, i))
					assert.NoError(t, err)
					assert.Contains(t, out, fmt.Sprintf(":%d}", i))
				})
			}
			calls.Wait()
		}
		assert.Equal(t, rounds*callers, r.count("say.back"))
		if r.web == nil {
			assert.Len(t, r.pids(), 1+rounds, "the callers share one new process")
		}
	})
}

func TestDeliveredCallIsNeverSentTwice(t *testing.T) {
	overEachTransport(t, func(t *testing.T, r *rig) {
		c := r.connect()
		for _, name := range []string{"crash", "closing", "again"} {
			_, err := run(t.Context(), c, "s_"+name, `{}`)
			require.Error(t, err, name)
			assert.NotContains(t, err.Error(), "did not run")
			if name == "crash" {
				requireFault(t, err)
			}
			mustRun(t, c, "s_say_back", `{}`)
			assert.Equal(t, 1, r.count(name), name)
		}
	})
}

func TestSDKAloneRepeatsACall(t *testing.T) {
	r := httpRig(t, sdk.StreamableHTTPOptions{Stateless: true})
	client, err := sdk.NewClient(&sdk.Implementation{Name: "bare"}, nil).
		Connect(t.Context(), &sdk.StreamableClientTransport{Endpoint: r.server.URL}, nil)
	require.NoError(t, err)
	defer client.Close()
	_, err = client.CallTool(t.Context(), &sdk.CallToolParams{Name: "again"})
	require.Error(t, err)
	assert.Greater(t, r.count("again"), 1)
}

func TestOversizedReplyIsAFault(t *testing.T) {
	overEachTransport(t, func(t *testing.T, r *rig) {
		c := r.connect()
		_, err := run(t.Context(), c, "s_huge", `{}`)
		requireFault(t, err)
		mustRun(t, c, "s_say_back", `{}`)
		assert.Equal(t, 1, r.count("huge"))
	})
}

func TestCancellingReachesTheServer(t *testing.T) {
	overEachTransport(t, func(t *testing.T, r *rig) {
		c := r.connect()
		ctx, cancel := context.WithCancel(t.Context())
		outcome := startWaiting(ctx, r, c)
		cancel()
		require.ErrorIs(t, <-outcome, context.Canceled)
		r.await("cancelled")
		mustRun(t, c, "s_say_back", `{}`)
		assert.NotContains(t, r.logged(), "reconnecting")
	})
}

func TestCloseAbandonsCallsAndRefusesNewOnes(t *testing.T) {
	overEachTransport(t, func(t *testing.T, r *rig) {
		c := r.connect()
		outcome := startWaiting(t.Context(), r, c)
		require.NoError(t, c.Close())
		requireFault(t, <-outcome)
		r.await("cancelled")
		_, err := run(t.Context(), c, "s_say_back", `{}`)
		requireTold(t, err, "did not run")
		assert.Zero(t, r.count("say.back"))
	})
}

func startWaiting(ctx context.Context, r *rig, c *Connection) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := run(ctx, c, "s_wait", `{}`)
		outcome <- err
	}()
	r.await("wait")
	return outcome
}
