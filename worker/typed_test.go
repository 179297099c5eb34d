package worker_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
)

func TestEveryResultIsAnObject(t *testing.T) {
	results := newTeam(t).callEach(
		returning("object", map[string]string{"a": "<b>"}, nil),
		returning("list", []int{1}, nil),
		returning("number", int64(math.MaxInt64), nil),
		returning("nothing", (*int)(nil), nil),
		returning("nan", math.NaN(), nil),
		returning("huge", strings.Repeat("word ", 1<<20), nil),
	)
	assert.Equal(t, `{"a":"<b>"}`, results["object"].Content)
	assert.Equal(t, `{"result":[1]}`, results["list"].Content)
	assert.Equal(t, `{"result":9223372036854775807}`, results["number"].Content)
	assert.Equal(t, `{"result":null}`, results["nothing"].Content)
	assert.Contains(t, results["nan"].Content, "ran, but its result could not be encoded")
	assert.Regexp(t, `^\{"truncated":true,"note":"[^"]+","partial":"\{\\"result\\":\\"word [word ]+"\}$`, results["huge"].Content)
}

func TestAnErrorForTheModelIsAResult(t *testing.T) {
	var attempts atomic.Int32
	failing := func(name string, err error) *tool.Tool {
		return answering(name, tool.Policy{Repeatable: true}, func(context.Context) (int, error) {
			attempts.Add(1)
			return 0, fmt.Errorf("at db-7: %w", err)
		})
	}
	m := newTeam(t)
	for name, result := range m.callEach(
		failing("ours", tool.Errorf("no order %d", 17)),
		failing("temporals", temporal.NewApplicationError("no order 17", protocol.ToolErrorType)),
	) {
		assert.JSONEq(t, `{"error":"no order 17"}`, result.Content, name)
		assert.True(t, result.Failed)
	}
	assert.EqualValues(t, 2, attempts.Load())
	assert.False(t, m.recorded("db-7"))
}

func TestAFaultsCauseStaysOutOfHistory(t *testing.T) {
	m := newTeam(t)
	results := m.callEach(
		returning("fault", 0, errors.New("dial db-7.corp: refused")),
		answering("crash", tool.Policy{}, func(context.Context) (int, error) { panic("in /srv/billing") }),
	)
	assert.Contains(t, results["fault"].Content, "the tool failed; its outcome is unknown")
	assert.Contains(t, results["crash"].Content, "the tool crashed; its outcome is unknown")
	assert.True(t, m.recorded("the tool failed"))
	for _, cause := range []string{"db-7.corp", "/srv/billing"} {
		assert.False(t, m.recorded(cause), cause)
		assert.Contains(t, m.log.String(), cause)
	}
}

func TestOnlyWhatIsSafeToRepeatIsRetried(t *testing.T) {
	var once, twice, final atomic.Int32
	failing := func(name string, policy tool.Policy, attempts *atomic.Int32, err error) *tool.Tool {
		return answering(name, policy, func(context.Context) (int, error) { attempts.Add(1); return 0, err })
	}
	results := newTeam(t).callEach(
		failing("once", tool.Policy{}, &once, assert.AnError),
		failing("twice", tool.Policy{Attempts: 2}, &twice, assert.AnError),
		failing("final", tool.Policy{Attempts: 2}, &final, temporal.NewNonRetryableApplicationError("no use", "Final", nil)),
		answering("slow", tool.Policy{Timeout: time.Second}, func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() }),
	)
	assert.Equal(t, []int32{1, 2, 1}, []int32{once.Load(), twice.Load(), final.Load()})
	assert.Contains(t, results["once"].Content, "outcome is unknown")
	assert.Contains(t, results["twice"].Content, "the tool failed; its outcome is unknown")
	assert.Contains(t, results["slow"].Content, "did not finish within 1s; its outcome is unknown")
}

func TestTheIdempotencyKeyOutlastsAttempts(t *testing.T) {
	firstAttempts := make(chan string, 2)
	charge := answering("charge", tool.Policy{Repeatable: true}, func(ctx context.Context) (string, error) {
		if activity.GetInfo(ctx).Attempt == 1 {
			firstAttempts <- `{"result":"` + tool.IdempotencyKey(ctx) + `"}`
			return "", assert.AnError
		}
		return tool.IdempotencyKey(ctx), nil
	})
	results := newTeam(t).call([]*tool.Tool{charge}, llmtest.Call("charge", ""), llmtest.Call("charge", ""))
	require.Len(t, firstAttempts, 2)
	assert.ElementsMatch(t, []string{<-firstAttempts, <-firstAttempts}, []string{results[0].Content, results[1].Content})
	assert.NotEqual(t, results[0].Content, results[1].Content)
}

func TestWhatAGuardRemovesNeverEntersHistory(t *testing.T) {
	m := newTeam(t)
	for name, result := range m.callEach(returning("leak", "visible "+token, nil), returning("refuse", 0, tool.Errorf("visible %s", token))) {
		assert.Contains(t, result.Content, "visible [redacted", name)
	}
	assert.True(t, m.recorded("visible"))
	assert.False(t, m.recorded(token))
}
