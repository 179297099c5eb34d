package platform_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/bedrock"
)

var (
	awsChain = bedrock.Config{Region: "eu-west-1"}
	awsKeys  = bedrock.Config{Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("KEY", secretOf("KEY"), "")}
)

func onBedrock(t *testing.T, format modelmock.Format, opts llm.Options, c bedrock.Config) llm.Model {
	t.Helper()
	connect := bedrock.ForOpenAI
	if format == modelmock.Anthropic {
		connect = bedrock.ForAnthropic
	}
	opts, err := connect(opts, c)
	require.NoError(t, err)
	return newModel(t, format, opts)
}

// assumeRole has the default chain get a role's credentials from sts, as a pod on EKS does.
func assumeRole(t *testing.T, sts http.HandlerFunc) {
	t.Setenv("AWS_ENDPOINT_URL_STS", serve(t, sts))
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/agent")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", rig.WriteFile(t, t.TempDir(), "token", "pod-identity"))
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
}

func TestBedrockSignsWithRenewedCredentials(t *testing.T) {
	for _, format := range []modelmock.Format{modelmock.Anthropic, modelmock.Responses, modelmock.Chat} {
		t.Run(string(format), func(t *testing.T) {
			var sts issuer
			assumeRole(t, func(w http.ResponseWriter, r *http.Request) {
				assert.Equal(t, "pod-identity", r.FormValue("WebIdentityToken"))
				n, life := sts.next()
				key, end := fmt.Sprint("KEY", n), time.Now().UTC().Add(life)
				fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
					<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>session-%d</SessionToken><Expiration>%s</Expiration>
					</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, key, secretOf(key), n, end.Format(time.RFC3339))
			})
			runtime := newCloud(t, format, (*cloud).bedrockRuntime)
			opts := llm.Options{Model: "eu.model-v1:0", BaseURL: runtime.url, Headers: http.Header{"X-Amzn-Bedrock-Trace": {"ENABLED"}}}

			sts.assertRenewal(t, onBedrock(t, format, opts, awsChain), runtime, "X-Amz-Security-Token", "session-")
			assert.Contains(t, runtime.sent("Authorization")[0], "x-amzn-bedrock-trace", "an added header is signed too")
		})
	}
}

func TestBedrockTakesAnARNAsTheModel(t *testing.T) {
	runtime := newCloud(t, modelmock.Anthropic, (*cloud).bedrockRuntime)
	const profile = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile"
	ask(t, onBedrock(t, modelmock.Anthropic, llm.Options{Model: profile + "/abc", BaseURL: runtime.url}, awsKeys), 1)
	assert.Equal(t, "/model/"+profile+"%2Fabc/invoke-with-response-stream", runtime.lastURI())
}

func TestBedrockTakesAnAPIKey(t *testing.T) {
	for _, format := range []modelmock.Format{modelmock.Anthropic, modelmock.Chat} {
		t.Run(string(format), func(t *testing.T) {
			runtime := newCloud(t, format, (*cloud).bedrockRuntime)
			ask(t, onBedrock(t, format, llm.Options{Model: "m", BaseURL: runtime.url, APIKey: "bedrock-key\n"}, awsChain), 1)
			t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key")
			ask(t, onBedrock(t, format, llm.Options{Model: "m", BaseURL: runtime.url}, awsChain), 1)
			assert.Equal(t, []string{"", ""}, runtime.sent("X-Api-Key"))
		})
	}
}

func TestBedrockAddresses(t *testing.T) {
	t.Setenv("AWS_REGION", "us-east-2")
	for format, want := range map[modelmock.Format]string{
		modelmock.Anthropic: "https://bedrock-runtime.us-east-2.amazonaws.com/model/m/invoke-with-response-stream",
		modelmock.Responses: "https://bedrock-runtime.us-east-2.amazonaws.com/openai/v1/responses",
		modelmock.Chat:      "https://bedrock-runtime.us-east-2.amazonaws.com/openai/v1/chat/completions",
	} {
		var stub noNetwork
		_ = failure(t, onBedrock(t, format, llm.Options{Model: "m", Transport: &stub}, bedrock.Config{Credentials: awsKeys.Credentials}))
		assert.Equal(t, want, stub.url)
	}
}

func TestBedrockNeedsARegion(t *testing.T) {
	for region, want := range map[string]string{"": "AWS_REGION", "US East (Ohio)": "such as us-east-1", "elsewhere.test/": "such as us-east-1"} {
		_, err := bedrock.ForAnthropic(llm.Options{Model: "m"}, bedrock.Config{Region: region})
		assert.ErrorContains(t, err, want)
	}
}

func TestBedrockFailures(t *testing.T) {
	for _, c := range []struct {
		status        int // 200 puts the exception inside the stream
		name, message string
		kind          llm.ErrorKind
	}{
		{429, "ThrottlingException", "Too many tokens, please wait before trying again.", llm.Unavailable},
		{403, "AccessDeniedException", "You don't have access to the model with the specified model ID.", llm.Rejected},
		{400, "ValidationException", "Input is too long for requested model.", llm.Overflow},
		{307, "", "", llm.Rejected},
		{200, "throttlingException", "Too many requests.", llm.Unavailable},
		{200, "validationException", "The request was malformed.", llm.Rejected},
	} {
		runtime := newCloud(t, modelmock.Anthropic, func(runtime *cloud, w http.ResponseWriter, _ *http.Request, _ []byte) {
			if payload := fmt.Sprintf(`{"message": %q}`, c.message); c.status == http.StatusOK {
				runtime.frame(w, "exception", c.name, payload)
			} else {
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, payload, c.status)
			}
		})
		failed := failure(t, onBedrock(t, modelmock.Anthropic, llm.Options{Model: "m", BaseURL: runtime.url}, awsKeys))
		assert.Equal(t, c.kind, failed.Kind, failed.Message)
		assert.Contains(t, failed.Message, c.message)
		assert.Len(t, runtime.sent("Authorization"), 1, "a request was retried or redirected")
	}
}

func TestFailuresToSignInToAWS(t *testing.T) {
	signIn := func(t *testing.T) *llm.Error {
		var stub noNetwork
		failed := failure(t, onBedrock(t, modelmock.Anthropic, llm.Options{Model: "m", Transport: &stub}, awsChain))
		assert.Contains(t, failed.Message, "signing in to AWS failed")
		assert.Empty(t, stub.url, "the model was called")
		return failed
	}
	for code, c := range map[string]struct {
		status int
		kind   llm.ErrorKind
	}{"AccessDenied": {403, llm.Rejected}, "Throttling": {400, llm.Unavailable}, "ServiceUnavailable": {503, llm.Unavailable}} {
		t.Run(code, func(t *testing.T) {
			assumeRole(t, func(w http.ResponseWriter, _ *http.Request) {
				http.Error(w, "<ErrorResponse><Error><Code>"+code+"</Code></Error></ErrorResponse>", c.status)
			})
			failed := signIn(t)
			assert.Equal(t, c.kind, failed.Kind)
			assert.Contains(t, failed.Message, code)
		})
	}
	t.Run("no credentials", func(t *testing.T) { assert.Equal(t, llm.Rejected, signIn(t).Kind) })
	t.Run("a credential process that prints too much", func(t *testing.T) {
		t.Setenv("PATH", "/bin:/usr/bin")
		t.Setenv("AWS_CONFIG_FILE", rig.WriteFile(t, t.TempDir(), "config", "[default]\ncredential_process = echo Welcome SecretAccessKey hunter2\n"))
		failed := signIn(t)
		assert.Contains(t, failed.Message, "credential_process")
		assert.NotContains(t, failed.Message, "hunter2")
	})
}
