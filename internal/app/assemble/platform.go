package assemble

import (
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/azure"
	"github.com/toolloop/toolloop/llm/bedrock"
	"github.com/toolloop/toolloop/llm/vertex"
)

// modelOptions returns a model's options, with its platform's address and sign-in if it has one.
func modelOptions(m config.Model) (llm.Options, error) {
	options, err := m.Options()
	if err != nil {
		return llm.Options{}, err
	}
	onBedrock, onVertex, onAzure := bedrock.ForOpenAI, vertex.ForOpenAI, azure.ForOpenAI
	if m.Provider == config.Anthropic {
		onBedrock, onVertex, onAzure = bedrock.ForAnthropic, vertex.ForAnthropic, azure.ForAnthropic
	}
	switch m.Platform {
	case config.Bedrock:
		return onBedrock(options, bedrock.Config{Region: m.Region})
	case config.Vertex:
		return onVertex(options, vertex.Config{Region: m.Region, Project: m.GoogleProject()})
	case config.Azure:
		return onAzure(options, azure.Config{})
	}
	return options, nil
}
