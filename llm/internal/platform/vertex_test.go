package platform_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/vertex"
)

func onVertex(t *testing.T, format modelmock.Format, opts llm.Options, c vertex.Config) llm.Model {
	t.Helper()
	connect := vertex.ForOpenAI
	if format == modelmock.Anthropic {
		connect = vertex.ForAnthropic
	}
	opts, err := connect(opts, c)
	require.NoError(t, err)
	return newModel(t, format, opts)
}

var privateKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// useGoogleAccount gives the default chain a key file whose tokens come from server.
func useGoogleAccount(t *testing.T, kind string, server http.HandlerFunc) {
	key, err := privateKey()
	require.NoError(t, err)
	fields := map[string]string{
		"authorized_user": `"client_id": "gcloud", "client_secret": "s", "refresh_token": "r"`,
		"service_account": fmt.Sprintf(`"project_id": "from-file", "client_email": "agent@test", "private_key": %q`,
			pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}
	file := fmt.Sprintf(`{"type": %q, "token_uri": %q, %s}`, kind, serve(t, server), fields[kind])
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", rig.WriteFile(t, t.TempDir(), "key.json", file))
}

func TestVertexRenewsItsToken(t *testing.T) {
	t.Run("Claude, as a service account", func(t *testing.T) {
		var tokens issuer
		useGoogleAccount(t, "service_account", tokens.oauth)
		platform := newCloud(t, modelmock.Anthropic, (*cloud).relayHosted)
		model := onVertex(t, modelmock.Anthropic, llm.Options{Model: "claude@20260101", BaseURL: platform.url + "/gateway/v1/"}, vertex.Config{})
		tokens.assertRenewal(t, model, platform, "Authorization", "Bearer token-")
		assert.Equal(t, "/gateway/v1/projects/from-file/locations/global/publishers/anthropic/models/claude@20260101:streamRawPredict", platform.lastURI())
	})
	t.Run("Gemini, as a person", func(t *testing.T) {
		var tokens issuer
		useGoogleAccount(t, "authorized_user", tokens.oauth)
		platform := newCloud(t, modelmock.Chat, (*cloud).relay)
		model := onVertex(t, modelmock.Chat, llm.Options{Model: "google/gemini", BaseURL: platform.url}, vertex.Config{Project: "p", Region: "eu"})
		tokens.assertRenewal(t, model, platform, "Authorization", "Bearer token-")
		assert.Equal(t, "/v1/projects/p/locations/eu/endpoints/openapi/chat/completions", platform.lastURI())
	})
}

func TestVertexAddresses(t *testing.T) {
	given := &google.Credentials{ProjectID: "p", TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "token"})}
	for region, host := range map[string]string{
		"global": "aiplatform.googleapis.com", "eu": "aiplatform.eu.rep.googleapis.com", "us-east5": "us-east5-aiplatform.googleapis.com",
	} {
		var stub noNetwork
		_ = failure(t, onVertex(t, modelmock.Anthropic, llm.Options{Model: "m", Transport: &stub}, vertex.Config{Region: region, Credentials: given}))
		assert.Equal(t, "https://"+host+"/v1/projects/p/locations/"+region+"/publishers/anthropic/models/m:streamRawPredict", stub.url)
	}
}

func TestMistakesWithVertex(t *testing.T) {
	_, err := vertex.ForAnthropic(llm.Options{}, vertex.Config{Project: "p"})
	assert.ErrorContains(t, err, "GOOGLE_APPLICATION_CREDENTIALS")

	useGoogleAccount(t, "authorized_user", http.NotFound)
	_, err = vertex.ForAnthropic(llm.Options{}, vertex.Config{})
	assert.ErrorContains(t, err, "no project")
	_, err = vertex.ForAnthropic(llm.Options{}, vertex.Config{Project: "p", Region: "elsewhere.test/"})
	assert.ErrorContains(t, err, "such as us-east5")
	_, err = vertex.ForAnthropic(llm.Options{APIKey: "sk-ant"}, vertex.Config{Project: "p"})
	assert.ErrorContains(t, err, "API key")
}

var issuerFailures = map[int]llm.ErrorKind{400: llm.Rejected, 401: llm.Rejected, 429: llm.Unavailable, 503: llm.Unavailable}

func TestFailuresToSignInToGoogle(t *testing.T) {
	for status, kind := range issuerFailures {
		for _, account := range []string{"service_account", "authorized_user"} {
			useGoogleAccount(t, account, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, `{"error": "the_cause"}`, status) })
			failed := failure(t, onVertex(t, modelmock.Anthropic, llm.Options{Model: "m", Transport: &noNetwork{}}, vertex.Config{Project: "p"}))
			assert.Equal(t, kind, failed.Kind, failed.Message)
			assert.Regexp(t, `^signing in to Google Cloud failed: .*the_cause`, failed.Message)
		}
	}
}
