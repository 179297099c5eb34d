package conformance_test

import (
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

func everySetting(o *llm.Options) {
	o.MaxOutputTokens, o.ReasoningEffort, o.Temperature = 500, "low", new(0.0)
	o.Headers = http.Header{"x-team": {"blue"}}
}

func TestSettingsAreSentOnlyWhenSet(t *testing.T) {
	unset := map[modelmock.Format]string{
		modelmock.Chat:      "messages model stream stream_options",
		modelmock.Responses: "include input model store stream",
		modelmock.Anthropic: "max_tokens messages model stream",
	}
	set := map[modelmock.Format]struct{ paths, values string }{
		modelmock.Chat:      {"[max_tokens,temperature,reasoning_effort]", `[500,0,"low"]`},
		modelmock.Responses: {"[max_output_tokens,temperature,reasoning.effort]", `[500,0,"low"]`},
		modelmock.Anthropic: {"[max_tokens,temperature,output_config.effort,thinking.type]", `[500,0,"low","adaptive"]`},
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		model, server := serve(t, format, llmtest.Say("Done."))
		step(t, model, &llm.Request{Messages: task().Messages})
		assert.Equal(t, strings.Fields(unset[format]), slices.Sorted(maps.Keys(gjson.Parse(lastBody(server)).Map())))

		step(t, connect(t, format, server.URL+"/", everySetting), new(task()))
		assert.Equal(t, set[format].values, gjson.Get(lastBody(server), set[format].paths).Raw)
		assert.Equal(t, "blue", server.Headers()[1].Get("X-Team"))
	})
}

func TestNothingComesFromTheEnvironment(t *testing.T) {
	for _, name := range strings.Fields(`OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID
		ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_PROFILE`) {
		t.Setenv(name, "ambient")
	}
	elsewhere := listen(t, func(http.ResponseWriter, *http.Request) { t.Error("a base URL came from the environment") })
	for _, vendor := range []string{"OPENAI", "ANTHROPIC"} {
		t.Setenv(vendor+"_CUSTOM_HEADERS", "X-Custom: ambient")
		t.Setenv(vendor+"_BASE_URL", elsewhere)
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		server := modelmock.New(t, format, llmtest.Say("Done."))
		step(t, connect(t, format, server.URL, func(o *llm.Options) { o.APIKey = "" }), new(task()))
		headers := server.Headers()[0]
		assert.NotContains(t, toJSON(t, headers), "ambient")
		assert.NotContains(t, headers, "Authorization")
		assert.NotContains(t, headers, "X-Api-Key")

		_, err := construct(format, llm.Options{Model: "m"})
		assert.ErrorContains(t, err, "needs an API key")
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		var arrivals atomic.Int32
		target := listen(t, func(http.ResponseWriter, *http.Request) { arrivals.Add(1) })
		origin := listen(t, http.RedirectHandler(target, http.StatusTemporaryRedirect).ServeHTTP)

		_, err := connect(t, format, origin).Complete(t.Context(), task())
		assert.Contains(t, requireKind(t, llm.Rejected, err).Message, "redirect")
		assert.Zero(t, arrivals.Load())

		res, err := http.Post(origin, "application/json", strings.NewReader("{}"))
		require.NoError(t, err)
		require.NoError(t, res.Body.Close())
		assert.EqualValues(t, 1, arrivals.Load(), "an ordinary client does follow it")
	})
}

func TestProxyIsUsedWhenGiven(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		proxy, err := url.Parse(canned(t, http.StatusOK, unstreamed[format]))
		require.NoError(t, err)
		model := connect(t, format, canned(t, http.StatusForbidden, ""), func(o *llm.Options) { o.Proxy = http.ProxyURL(proxy) })
		assert.Equal(t, "Hello", step(t, model, new(task())).Message.Text)
	})
}

func TestAKeyReadFromAFileWorks(t *testing.T) {
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		_, server := serve(t, format, llmtest.Say("Done."))
		model := connect(t, format, server.URL, func(o *llm.Options) { o.APIKey += "\r\n" })
		assert.Equal(t, "Done.", step(t, model, new(task())).Message.Text)
	})
}

func TestBadOptionsAreNamedAndNotQuoted(t *testing.T) {
	cases := map[string]func(*llm.Options){
		"name is missing":        func(o *llm.Options) { o.Model = "" },
		"must start with http":   func(o *llm.Options) { o.BaseURL = "localhost:11434/secret" },
		"cannot hold a user":     func(o *llm.Options) { o.BaseURL = "http://me:secret@127.0.0.1" },
		"a query":                func(o *llm.Options) { o.BaseURL = "http://127.0.0.1/v1?key=secret" },
		"API key holds":          func(o *llm.Options) { o.APIKey = "secret\nsecret" },
		"header's name":          func(o *llm.Options) { o.Headers = http.Header{"X-Key: secret": {""}} },
		"value of header X-Key":  func(o *llm.Options) { o.Headers = http.Header{"X-Key": {"secret\r\nX-More: 1"}} },
		"token limit":            func(o *llm.Options) { o.MaxOutputTokens = -1 },
		"context size":           func(o *llm.Options) { o.ContextTokens = -1 },
		"cannot both be set":     func(o *llm.Options) { o.Transport, o.Proxy = &http.Transport{}, http.ProxyURL(nil) },
		"other than api-version": func(o *llm.Options) { o.BaseURL = "http://127.0.0.1/v1?api-version=1&key=secret" },
		"idle timeout":           func(o *llm.Options) { o.IdleTimeout = -1 },
		"temperature":            func(o *llm.Options) { o.Temperature = new(math.NaN()) },
	}
	forEachFormat(t, func(t *testing.T, format modelmock.Format) {
		for cause, edit := range cases {
			opts := llm.Options{Model: "m", BaseURL: "http://127.0.0.1"}
			edit(&opts)
			_, err := construct(format, opts)
			require.ErrorContains(t, err, cause)
			assert.NotContains(t, err.Error(), "secret")
		}
	})
}
