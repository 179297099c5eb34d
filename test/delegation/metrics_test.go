package delegation

import (
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/protocol"
)

func TestMetricsNameTheAgentAndTheModel(t *testing.T) {
	t.Parallel()
	s := start(t, &model{scoutSteps: 2}, protocol.Input{Task: "root.0.0", Agent: "manager"})
	_, counted := s.finish()
	assert.Equal(t, 24, counted.Cents)

	address := regexp.MustCompile(`Serving /metrics.*"address":"([^"]+)"`).FindStringSubmatch(s.worker.Stderr.String())
	require.NotNil(t, address)
	response, err := http.Get("http://" + address[1] + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for _, series := range []string{
		`toolloop_cost_nanodollars_total{.*agent="manager".*model="big".*} 2e\+08`,
		`toolloop_cost_nanodollars_total{.*agent="scout".*model="small".*} 4e\+07`,
		`toolloop_tokens_total{.*agent="scout".*kind="cache_write",model="small".*} 800`,
		`toolloop_steps_total{.*agent="manager".*model="big".*} 2`,
		`toolloop_tool_calls_total{.*agent="scout".*tool="search_files".*} 2`,
	} {
		assert.Regexp(t, "(?m)^"+series+"$", string(page))
	}
}
