package e2b_test

import (
	"errors"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/internal/testkit/e2btest"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/e2b"
	"github.com/toolloop/toolloop/sandbox/internal/contract"
)

func TestAMachineThatIsNotAsOrderedGetsNoCode(t *testing.T) {
	r := newRig(t)
	box := r.open()
	r.Intercept(e2btest.Start, answer(func(http.ResponseWriter) { t.Error("the machine was used") }))
	for _, c := range []struct {
		route, field string
		value        any
		want         string
	}{
		{e2btest.Create, "envdAccessToken", nil, "no access token"},
		{e2btest.Create, "domain", "example.invalid/#", "not a host name"},
		{e2btest.Inspect, "allowInternetAccess", true, "internet access is off"},
		{e2btest.Inspect, "allowInternetAccess", nil, "internet access is off"},
		{e2btest.Inspect, "network", object{"allowPublicTraffic": false, "allowOut": []string{"example.invalid"}}, "internet access is off"},
		{e2btest.Inspect, "network", object{"allowPublicTraffic": true}, "closed to the public"},
		{e2btest.Inspect, "network", nil, "closed to the public"},
		{e2btest.Inspect, "lifecycle", object{"onTimeout": "pause"}, "not paused"},
		{e2btest.Inspect, "lifecycle", nil, "not paused"},
		{e2btest.Inspect, "endAt", time.Now().Add(time.Hour), "ends after 4m0s"},
		{e2btest.Inspect, "endAt", nil, "ends after 4m0s"},
		{e2btest.Inspect, "volumeMounts", []object{{"name": "shared", "path": "/mnt"}}, "has a volume"},
		{e2btest.Inspect, "memoryMB", 128, "128 MB of memory, less than the program's limit of 256"},
	} {
		r.log.Reset()
		r.edit(c.route, func(answer object) { answer[c.field] = c.value })
		assert.False(t, r.failure(box, contract.Sh("true")).Temporary())
		assert.Contains(t, r.log.String(), c.want)
		assert.Contains(t, r.refusal(), c.want)
		assert.Zero(t, r.left())
		r.Intercept(c.route, nil)
	}

	r.Intercept(e2btest.List, answer(func(http.ResponseWriter) {}))
	assert.Contains(t, r.refusal(), "takes commands without its access token")
}

func TestBadOptionsAreNamed(t *testing.T) {
	r := newRig(t)
	good := r.options
	for want, spoil := range map[string]func(*e2b.Options){
		"key must be 8 to":               func(o *e2b.Options) { o.APIKey = "" },
		"with no space":                  func(o *e2b.Options) { o.APIKey += "\r\nX: y" },
		"Invalid API key":                func(o *e2b.Options) { o.APIKey = "e2b_00000000" },
		"template 'absent' not found":    func(o *e2b.Options) { o.Template = "absent" },
		"must be a bare name":            func(o *e2b.Options) { o.Domain = "https://e2b.invalid" },
		"must be set together":           func(o *e2b.Options) { o.SandboxURL = "" },
		"API URL must be https":          func(o *e2b.Options) { o.APIURL = "http://e2b.invalid" },
		"sandbox URL must be https":      func(o *e2b.Options) { o.SandboxURL = "ftp://localhost" },
		"no user, query or fragment":     func(o *e2b.Options) { o.APIURL = "https://me:" + e2btest.Key + "@e2b.invalid" },
		"it must be positive":            func(o *e2b.Options) { o.MaxRunning = -1 },
		"cannot limit one program's CPU": func(o *e2b.Options) { o.Limits = sandbox.Limits{CPUs: 1} },
		"scratch space":                  func(o *e2b.Options) { o.Limits = sandbox.Limits{ScratchMB: 64} },
		"or processes":                   func(o *e2b.Options) { o.Limits = sandbox.Limits{Processes: 64} },
		"cannot be greater than 1 hours": func(o *e2b.Options) { o.Limits.Timeout = time.Hour },
	} {
		r.options = good
		spoil(&r.options)
		assert.Contains(t, r.refusal(), want)
	}
}

// The transport here only notes each address. No socket is opened for it.
func TestWhereTheKeyAndTheProgramWouldGo(t *testing.T) {
	for _, c := range []struct{ domain, machinesDomain, api, envd string }{
		{"", "", `^https://api\.e2b\.app/(v2/)?sandboxes`, `^https://49983-i\w+\.e2b\.app/process`},
		{"own.invalid", "", `^https://api\.own\.invalid/(v2/)?sandboxes`, `^https://49983-i\w+\.own\.invalid/process`},
		{"own.invalid", "eu.invalid", `^https://api\.own\.invalid/(v2/)?sandboxes`, `^https://49983-i\w+\.eu\.invalid/process`},
	} {
		r := newRig(t)
		r.edit(e2btest.Create, func(answer object) { answer["domain"] = c.machinesDomain })
		local, _ := url.Parse(r.APIURL)
		guarded := r.options.Transport
		r.options = e2b.Options{APIKey: e2btest.Key, Domain: c.domain, Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Header.Get("X-API-Key") == "" {
				assert.Regexp(t, c.envd, request.URL.String())
				return nil, errors.New("as far as it goes")
			}
			assert.Regexp(t, c.api, request.URL.String())
			request = request.Clone(request.Context())
			request.URL.Scheme, request.URL.Host = local.Scheme, local.Host
			return guarded.RoundTrip(request)
		})}
		assert.Contains(t, r.refusal(), "as far as it goes")
	}
}
