package deploy_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/sdk/client"
	"go.yaml.in/yaml/v3"

	"github.com/toolloop/toolloop/internal/testkit/need"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/protocol"
)

func TestNamespaceScriptCanBeRepeated(t *testing.T) {
	need.Program(t, "temporal")
	server := temporaltest.Start(t)
	operator := server.Client(t, client.Options{}).OperatorService()
	for range 2 {
		script := exec.CommandContext(t.Context(), need.Program(t, "sh"), "temporal/namespace.sh")
		script.Env = append(script.Environ(), "TEMPORAL_ADDRESS="+server.Address, "TEMPORAL_NAMESPACE=fresh")
		out, err := script.CombinedOutput()
		require.NoError(t, err, string(out))
		list, err := operator.ListSearchAttributes(t.Context(), &operatorservice.ListSearchAttributesRequest{Namespace: "fresh"})
		require.NoError(t, err)
		assert.Equal(t, enumspb.INDEXED_VALUE_TYPE_KEYWORD, list.GetCustomAttributes()[protocol.SearchAttribute])
	}
}

func TestTemporalIsSetForFastSteps(t *testing.T) {
	type values []struct{ Value string }
	var settings map[string]values
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "temporal/dynamic-config.yaml")), &settings))
	assert.Equal(t, values{{"true"}}, settings["system.enableActivityEagerExecution"])
	assert.Equal(t, values{{"5000"}}, settings["history.transferProcessorMaxPollRPS"])
}

func TestSearXNGAnswersPrograms(t *testing.T) {
	var settings struct {
		Server struct{ Limiter *bool }
		Search struct{ Formats []string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "searxng/settings.yml")), &settings))
	assert.Equal(t, new(false), settings.Server.Limiter)
	assert.Contains(t, settings.Search.Formats, "json")
}
