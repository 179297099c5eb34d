package assemble

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/search"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/tool/mcp"
)

// activityMargin lets a tool hit its own deadline, and say so, before Temporal's.
const activityMargin = 15 * time.Second

// build makes the tools of one entry. Those that another worker serves are only
// described to the model, so nothing is opened for them.
func (a *Assembly) build(ctx context.Context, t config.Tool, serve bool) (tools []*tool.Tool, err error) {
	policy := t.Policy()
	if t.TaskQueue == a.config.TaskQueue {
		policy.TaskQueue, policy.QueueTimeout = "", 0 // Waiting for our own queue must never time out.
	}
	switch spec := t.Spec.(type) {
	case *config.Fetch:
		var client *ssrf.Client
		if serve {
			client, err = a.fetcher(t, spec)
		}
		if policy.Timeout != 0 {
			policy.Timeout += activityMargin
		}
		return []*tool.Tool{activities.HTTPFetch(t.Name, t.Description, client, policy)}, err
	case *config.Files:
		var root *confine.Root
		if serve {
			root, err = a.open(spec)
		}
		instance := t.Name
		if instance == "files" {
			instance = ""
		}
		return activities.Files(instance, t.Description, root, policy), err
	case *config.Search:
		var provider search.Provider
		if serve {
			provider, err = searchProvider(spec)
		}
		return []*tool.Tool{activities.WebSearch(t.Name, t.Description, provider, policy)}, err
	case *config.Code:
		code, err := a.codeExec(ctx, t, spec, policy, serve)
		return []*tool.Tool{code}, err
	case *config.Existing:
		target := tool.Target{Activity: cmp.Or(spec.Name, t.Name), Positional: spec.Positional}
		if spec.IsWorkflow {
			target.Activity, target.Workflow = "", target.Activity
		}
		if policy.TaskQueue == "" {
			return nil, errors.New("task_queue is this worker's own; it must name the queue of the worker that has it")
		}
		return []*tool.Tool{tool.Existing(t.Name, t.Description, json.RawMessage(spec.Schema), target, policy)}, nil
	case *config.MCP:
		return a.connect(ctx, t, spec, policy)
	}
	panic(fmt.Sprintf("no way to build a %T", t.Spec))
}

func (a *Assembly) fetcher(t config.Tool, spec *config.Fetch) (*ssrf.Client, error) {
	headers, err := spec.Header()
	if err != nil {
		return nil, err
	}
	policy := ssrf.Policy{
		AllowedHosts:         spec.AllowedHosts,
		DeniedHosts:          spec.DeniedHosts,
		HTTPSOnly:            spec.HTTPSOnly,
		Ports:                spec.Ports,
		AllowPrivateNetworks: spec.AllowPrivateNetworks,
		AllowedCIDRs:         spec.AllowedCIDRs,
		MaxBytes:             int64(spec.MaxBytes),
		Timeout:              time.Duration(t.Timeout),
		Headers:              headers,
	}
	if spec.CAFile != "" {
		certificates, err := os.ReadFile(string(spec.CAFile))
		if err != nil {
			return nil, err
		}
		if policy.RootCAs = x509.NewCertPool(); !policy.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no PEM certificate", spec.CAFile)
		}
	}
	client, err := ssrf.New(policy)
	if err != nil {
		return nil, err
	}
	if len(spec.AllowedHosts) == 0 {
		a.log.Warn("With no allowed_hosts, the model can send what it has read to any public host", "tool", t.Name)
	}
	a.closers = append(a.closers, func() error { client.Close(); return nil })
	return client, nil
}

func (a *Assembly) open(spec *config.Files) (*confine.Root, error) {
	root, err := confine.Open(string(spec.Root), confine.Options{Deny: spec.Deny, AllowHidden: spec.AllowHidden})
	if err == nil {
		a.closers = append(a.closers, root.Close)
	}
	return root, err
}

func searchProvider(spec *config.Search) (search.Provider, error) {
	if spec.Provider == config.SearXNG {
		return search.NewSearXNG(spec.URL)
	}
	key, err := spec.APIKeyEnv.Value()
	if err != nil {
		return nil, err
	}
	return search.NewBrave(key, spec.URL)
}

// connect reaches a server even if another worker serves it, to list its tools.
func (a *Assembly) connect(ctx context.Context, t config.Tool, spec *config.MCP, policy tool.Policy) ([]*tool.Tool, error) {
	env, envErr := spec.Environ()
	headers, headersErr := spec.Header()
	if err := errors.Join(envErr, headersErr); err != nil {
		return nil, err
	}
	server := mcp.Server{Name: t.Name, Command: spec.Command, Dir: string(spec.Dir), Env: env, URL: spec.URL, Headers: headers, Allow: spec.Allow, Policy: policy, Log: a.log}
	connection, err := mcp.Connect(ctx, server)
	if err != nil {
		return nil, err
	}
	a.closers = append(a.closers, connection.Close)
	return connection.Tools(), nil
}
