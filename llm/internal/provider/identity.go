package provider

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/toolloop/toolloop/llm"
)

// providers gives OpenTelemetry's name for the service under each domain. The first match counts.
var providers = []struct{ domain, name string }{
	{"openai.com", "openai"},
	{"anthropic.com", "anthropic"},
	{"openai.azure.com", "azure.ai.openai"},
	{"cognitiveservices.azure.com", "azure.ai.openai"},
	{"ai.azure.com", "azure.ai.inference"},
	{"generativelanguage.googleapis.com", "gcp.gemini"},
	{"googleapis.com", "gcp.vertex_ai"},
	{"deepseek.com", "deepseek"},
	{"mistral.ai", "mistral_ai"},
	{"groq.com", "groq"},
	{"x.ai", "x_ai"},
}

// Identity describes a model at this endpoint. A host that we do not know, which
// may be a proxy or the user's own server, counts as the provider whose API it speaks.
func (e *Endpoint) Identity(api, model string) llm.Identity {
	identity := llm.Identity{Provider: api, Model: model, Host: strings.ToLower(e.URL.Hostname())}
	identity.Port, _ = strconv.Atoi(cmp.Or(e.URL.Port(), map[string]string{"http": "80", "https": "443"}[e.URL.Scheme]))
	under := func(domain string) bool { return strings.HasSuffix("."+identity.Host, "."+domain) }
	if strings.Contains(identity.Host, "bedrock") && (under("amazonaws.com") || under("api.aws")) {
		identity.Provider = "aws.bedrock"
	}
	for _, known := range providers {
		if under(known.domain) {
			identity.Provider = known.name
			break
		}
	}
	return identity
}
