package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/llm"
)

func TestAProviderIsKnownByItsHost(t *testing.T) {
	for baseURL, want := range map[string]llm.Identity{
		"https://API.anthropic.com/v1":                     {Provider: "anthropic", Host: "api.anthropic.com", Port: 443},
		"https://corp.openai.azure.com":                    {Provider: "azure.ai.openai", Host: "corp.openai.azure.com", Port: 443},
		"https://bedrock-runtime.us-east-1.amazonaws.com":  {Provider: "aws.bedrock", Host: "bedrock-runtime.us-east-1.amazonaws.com", Port: 443},
		"https://generativelanguage.googleapis.com/v1beta": {Provider: "gcp.gemini", Host: "generativelanguage.googleapis.com", Port: 443},
		"https://us-east5-aiplatform.googleapis.com":       {Provider: "gcp.vertex_ai", Host: "us-east5-aiplatform.googleapis.com", Port: 443},
		"http://models.elb.amazonaws.com":                  {Provider: "openai", Host: "models.elb.amazonaws.com", Port: 80},
		"https://max.ai":                                   {Provider: "openai", Host: "max.ai", Port: 443},
		"http://127.0.0.1:11434/v1":                        {Provider: "openai", Host: "127.0.0.1", Port: 11434},
	} {
		endpoint, err := NewEndpoint(llm.Options{Model: "m", BaseURL: baseURL}, Service{KeyHeader: "Authorization"})
		require.NoError(t, err)
		want.Model = "m"
		assert.Equal(t, want, endpoint.Identity("openai", "m"))
	}
}
