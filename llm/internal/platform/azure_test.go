package platform_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/azure"
)

func onAzure(t *testing.T, format modelmock.Format, opts llm.Options, c azure.Config) llm.Model {
	t.Helper()
	connect := azure.ForOpenAI
	if format == modelmock.Anthropic {
		connect = azure.ForAnthropic
	}
	opts, err := connect(opts, c)
	require.NoError(t, err)
	return newModel(t, format, opts)
}

// entra is Entra ID. As a transport it answers in memory, whatever host the SDK names.
type entra struct{ issuer http.HandlerFunc }

func (e entra) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if strings.HasSuffix(r.URL.Path, "/.well-known/openid-configuration") {
		tenant := "https://" + r.URL.Host + "/tenant"
		fmt.Fprintf(w, `{"issuer": "%[1]s/v2.0", "authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token"}`, tenant)
	} else {
		e.issuer(w, r)
	}
	res := w.Result()
	res.Request = r
	return res, nil
}

func servicePrincipal(t *testing.T, issuer http.HandlerFunc) azure.Config {
	credential, err := azidentity.NewClientSecretCredential("tenant", "client", "hunter2", &azidentity.ClientSecretCredentialOptions{
		ClientOptions:            azcore.ClientOptions{Transport: entra{issuer}, Retry: policy.RetryOptions{MaxRetries: -1}},
		DisableInstanceDiscovery: true,
	})
	require.NoError(t, err)
	return azure.Config{Credential: credential}
}

func TestAzureRenewsItsToken(t *testing.T) {
	for format, want := range map[modelmock.Format]struct{ scope, path string }{
		modelmock.Anthropic: {"https://ai.azure.com/.default", "/anthropic/v1/messages"},
		modelmock.Responses: {"https://cognitiveservices.azure.com/.default", "/openai/v1/responses"},
		modelmock.Chat:      {"https://cognitiveservices.azure.com/.default", "/openai/v1/chat/completions"},
	} {
		resource, tokens := newCloud(t, format, (*cloud).relay), &issuer{}
		principal := servicePrincipal(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Contains(t, r.FormValue("scope"), want.scope)
			tokens.oauth(w, r)
		})
		model := onAzure(t, format, llm.Options{Model: "m", BaseURL: resource.url + "/"}, principal)
		tokens.assertRenewal(t, model, resource, "Authorization", "Bearer token-")
		assert.Equal(t, want.path, resource.lastURI())
	}
}

func TestAzuresDefaultChainRunsTheCLIOnce(t *testing.T) {
	resource := newCloud(t, modelmock.Responses, (*cloud).relay)
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	model := onAzure(t, modelmock.Responses, llm.Options{Model: "m", BaseURL: resource.url}, azure.Config{})

	failed := failure(t, model)
	assert.Equal(t, llm.Rejected, failed.Kind, failed.Message)
	assert.Contains(t, failed.Message, "AzureCLICredential")

	az := filepath.Join(dir, "az")
	script := fmt.Sprintf("#!/bin/sh\necho '{\"accessToken\": \"from-az\", \"expires_on\": %d}'\n", time.Now().Add(time.Hour).Unix())
	require.NoError(t, os.WriteFile(az, []byte(script), 0o700))
	ask(t, model, 1)
	require.NoError(t, os.Remove(az))
	ask(t, model, 1)
	assert.Equal(t, []string{"Bearer from-az", "Bearer from-az"}, resource.sent("Authorization"))
}

func TestAzureTakesATargetURIAndAKey(t *testing.T) {
	for _, c := range []struct {
		format            modelmock.Format
		target, keyHeader string
	}{
		{modelmock.Chat, "/openai/deployments/m/chat/completions?api-version=2025-01-01-preview", "Api-Key"},
		{modelmock.Responses, "/openai/responses?api-version=2025-04-01-preview", "Api-Key"},
		{modelmock.Responses, "/openai/v1/responses", "Api-Key"},
		{modelmock.Anthropic, "/anthropic/v1/messages", "X-Api-Key"},
	} {
		resource := newCloud(t, c.format, (*cloud).relay)
		ask(t, onAzure(t, c.format, llm.Options{Model: "m", BaseURL: resource.url + c.target, APIKey: "key\n"}, azure.Config{}), 1)
		assert.Equal(t, c.target, resource.lastURI())
		assert.Equal(t, []string{"key"}, resource.sent(c.keyHeader))
		assert.Equal(t, []string{""}, resource.sent("Authorization"))
	}
}

func TestMistakesWithAzure(t *testing.T) {
	for base, want := range map[string]string{
		"": "resource's endpoint", "my-resource": "resource's endpoint", "https://resource.test/?api-version=2024-10-21": "no path",
	} {
		_, err := azure.ForOpenAI(llm.Options{Model: "m", BaseURL: base}, azure.Config{})
		assert.ErrorContains(t, err, want)
	}
}

func TestFailuresToSignInToAzure(t *testing.T) {
	for status, kind := range issuerFailures {
		principal := servicePrincipal(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, `{"error": "the_cause"}`, status) })
		failed := failure(t, onAzure(t, modelmock.Responses, llm.Options{Model: "m", BaseURL: "https://resource.test", Transport: &noNetwork{}}, principal))
		assert.Equal(t, kind, failed.Kind, failed.Message)
		assert.Regexp(t, `^signing in to Azure failed: .*the_cause`, failed.Message)
		assert.NotContains(t, failed.Message, "hunter2")
	}
}
