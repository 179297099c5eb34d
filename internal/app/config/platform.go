package config

import (
	"cmp"
	"errors"
	"os"

	"github.com/toolloop/toolloop/internal/app/config/setting"
)

// The platforms.
const (
	Bedrock = "bedrock"
	Vertex  = "vertex"
	Azure   = "azure"
)

// Cloud holds the keys of a model that is reached through a cloud's own sign-in.
type Cloud struct {
	Platform string `yaml:"platform"`
	Region   string `yaml:"region"`
	Project  string `yaml:"project"`
}

func (m *Model) validateCloud() error {
	switch {
	case m.Platform != "" && m.Platform != Bedrock && m.Platform != Vertex && m.Platform != Azure:
		return setting.Errorf("platform", "is %q, not %s, %s or %s", m.Platform, Bedrock, Vertex, Azure)
	case m.Region != "" && m.Platform != Bedrock && m.Platform != Vertex:
		return setting.Errorf("region", "has an effect only with platform: %s or %s", Bedrock, Vertex)
	case m.Project != "" && m.Platform != Vertex:
		return setting.Errorf("project", "has an effect only with platform: %s", Vertex)
	case m.Platform == Azure && m.BaseURL == "":
		return errors.New("base_url must be the Azure resource's endpoint, such as https://NAME.openai.azure.com")
	case m.Platform == Vertex && m.Provider == OpenAI:
		return setting.Errorf("provider", "must be %s or %s: Vertex AI has no Responses API", Anthropic, OpenAIChat)
	case m.Platform == Vertex && m.APIKeyEnv != "":
		return setting.Errorf("api_key_env", "has no effect: Vertex AI takes Google credentials")
	}
	return nil
}

// GoogleProject returns the key project, or else the variable that Google's own tools read.
func (c Cloud) GoogleProject() string { return cmp.Or(c.Project, os.Getenv("GOOGLE_CLOUD_PROJECT")) }

// secrets returns the variables that hold a model's credentials.
func (m Model) secrets() []setting.Variable {
	variables := append(m.Secrets(), m.APIKeyEnv)
	switch m.Platform {
	case Bedrock:
		return append(variables, "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
	case Azure:
		return append(variables, "AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD")
	}
	return variables
}
