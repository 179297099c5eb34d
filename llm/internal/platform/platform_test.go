package platform_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/toolloop/toolloop/llm/internal/platform"
)

func TestATokenIsKeptUntilAMinuteBeforeItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches := 0
		source := platform.Tokens(func() (*oauth2.Token, error) {
			fetches++
			return &oauth2.Token{AccessToken: "token", Expiry: time.Now().Add(time.Hour)}, nil
		})
		for _, step := range []struct {
			wait    time.Duration
			fetches int
		}{{0, 1}, {58 * time.Minute, 1}, {90 * time.Second, 2}, {time.Minute, 2}} {
			time.Sleep(step.wait)
			_, err := source(t.Context())
			require.NoError(t, err)
			assert.Equal(t, step.fetches, fetches)
		}
	})
}

func TestCallsShareASlowSignInAndMayLeaveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches, down := 0, errors.New("down")
		source := platform.Tokens(func() (*oauth2.Token, error) {
			fetches++
			time.Sleep(platform.SignInTimeout)
			return nil, down
		})
		var calls sync.WaitGroup
		for range 50 {
			calls.Go(func() {
				_, err := source(t.Context())
				assert.ErrorIs(t, err, down)
			})
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := source(impatient)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		calls.Wait()
		assert.Equal(t, 1, fetches)
	})
}
