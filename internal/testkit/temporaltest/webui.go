package temporaltest

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
)

// AwaitWebUI returns once a Web UI reaches its server. The temporal CLI's may dial before
// the server listens, and then answers 503 until it dials again, about a second later.
func AwaitWebUI(tb testing.TB, url string) {
	tb.Helper()
	require.EventuallyWithT(tb, func(t *assert.CollectT) {
		response, err := http.Get(url + "/api/v1/cluster-info")
		require.NoError(t, err)
		defer response.Body.Close()
		assert.Equal(t, http.StatusOK, response.StatusCode)
	}, rig.Patience, 50*time.Millisecond)
}
