package assemble

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/toolloop/toolloop/internal/app/config"
	"github.com/toolloop/toolloop/sandbox/docker"
	"github.com/toolloop/toolloop/search"
)

// Probe tries one tool as a worker on this host would serve it, but pulls no
// image and keeps nothing open. It says what it found to work.
func Probe(ctx context.Context, c *config.Config, t config.Tool) (fine string, err error) {
	a := &Assembly{config: c, log: slog.New(slog.DiscardHandler)}
	defer func() { err = errors.Join(err, a.Close()) }()

	code, _ := t.Spec.(*config.Code)
	inDocker := code != nil && code.Sandbox == config.Docker
	tools, err := a.addTool(ctx, nil, t, !inDocker)
	if err != nil {
		return "", err
	}
	if inDocker {
		return "the engine enforces every limit, and has the images", docker.Check(ctx, dockerOptions(t, code))
	}
	if spec, ok := t.Spec.(*config.Search); ok {
		return spec.Provider + " answers", probeSearch(ctx, spec)
	}
	return fmt.Sprintf("tools ready: %d", len(tools)), nil
}

func probeSearch(ctx context.Context, spec *config.Search) error {
	provider, err := searchProvider(spec)
	if err == nil {
		_, err = provider.Search(ctx, "temporal", 1)
	}
	var failed *search.Error
	if errors.As(err, &failed) {
		return fmt.Errorf("%w (%w); check its url and key in the configuration", err, failed.Cause())
	}
	return err
}
