// Package ownserver asks a server of the user's own whether it is Ollama or
// llama.cpp, and how large its context is.
package ownserver

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/internal/provider"
)

// probeTimeout is the wait for a route that the server may not have.
const probeTimeout = 10 * time.Second

// Server is a server that may be llama.cpp or Ollama.
type Server struct {
	endpoint *provider.Endpoint
	opts     llm.Options
	ollama   *cached[bool]
	size     *cached[int]
}

// New makes no request.
func New(endpoint *provider.Endpoint, opts llm.Options) *Server {
	return &Server{endpoint: endpoint, opts: opts, ollama: newCached[bool](), size: newCached[int]()}
}

// IsOllama fails only for an Ollama that is too old, or if ctx ends.
func (s *Server) IsOllama(ctx context.Context) (bool, error) {
	return s.ollama.get(ctx, func() (found, certain bool, err error) {
		answer, certain := s.probe(ctx, "/api/version")
		version := answer.Get("version").Str
		if version == "" {
			// An Ollama that is busy or restarting is still Ollama.
			return !certain && s.ollama.value, certain, nil
		}
		// Other servers have a version too, or imitate some of Ollama's routes.
		answer, certain = s.probe(ctx, "/api/ps")
		if !answer.Get("models").IsArray() {
			return !certain && s.ollama.value, certain, nil
		}
		return true, true, checkOllamaVersion(version)
	})
}

// IsOllamaV1 is [Server.IsOllama] for OpenAI's formats. Ollama serves those only
// under /v1, so a server at any other base URL is not probed.
func (s *Server) IsOllamaV1(ctx context.Context) (bool, error) {
	if !strings.HasSuffix(s.endpoint.URL.Path, "/v1") {
		return false, nil
	}
	return s.IsOllama(ctx)
}

// probe gets a route that the server may not have. The answer is not certain if
// the server is unavailable; the call that follows reports that.
func (s *Server) probe(ctx context.Context, path string) (answer gjson.Result, certain bool) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	answer, err := s.endpoint.Ask(ctx, provider.Route(path, nil))
	var failure *llm.Error
	return answer, err == nil || (errors.As(err, &failure) && failure.Kind == llm.Rejected)
}

// ContextTokens implements [llm.ContextSizer].
func (s *Server) ContextTokens(ctx context.Context) (int, error) {
	isOllama, err := s.IsOllamaV1(ctx)
	if err != nil {
		return 0, err
	}
	return s.size.get(ctx, func() (int, bool, error) {
		if isOllama {
			size, err := s.ollamaContext(ctx)
			return size, true, err
		}
		props, certain := s.probe(ctx, "/props")
		// This is the size of one of llama.cpp's slots, which is what a conversation can use.
		return max(int(props.Get("default_generation_settings.n_ctx").Int()), 0), certain, nil
	})
}
