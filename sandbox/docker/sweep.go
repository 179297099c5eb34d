package docker

import (
	"context"
	"errors"
	"strconv"
	"time"

	containertypes "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
)

func (e *engine) sweepUntil(ctx context.Context) {
	for ok := true; ok; ok = pause(ctx, time.Minute) {
		if err := e.sweep(ctx); err != nil && ctx.Err() == nil {
			e.options.Log.Debug("the sweep for abandoned sandbox containers failed", "error", err)
		}
	}
}

// sweep removes the containers, of any owner, that could not end by themselves:
// those whose owner died before it had started them, above all.
func (e *engine) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// Ages are by the engine's clock, since the workers' clocks may differ.
	info, err := e.client.Info(ctx)
	if err != nil {
		return err
	}
	now, err := time.Parse(time.RFC3339Nano, info.SystemTime)
	if err != nil {
		return err
	}
	all, err := e.client.ContainerList(ctx, containertypes.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", ownerLabel))})
	for _, c := range all {
		if abandoned(c, now) {
			e.options.Log.Info("removing an abandoned sandbox container", "container", c.ID)
			err = errors.Join(err, e.removeByName(ctx, c.ID))
		}
	}
	return err
}

// abandoned needs no word from the owner, which has stated in a label how old
// its containers can get.
func abandoned(c containertypes.Summary, now time.Time) bool {
	seconds, err := strconv.ParseUint(c.Labels[lifetimeLabel], 10, 32)
	if err != nil {
		return false
	}
	oldest := time.Duration(seconds) * time.Second
	if c.State == containertypes.StateCreated {
		oldest = min(oldest, startTime+removeTime)
	}
	return now.Sub(time.Unix(c.Created, 0)) > oldest
}
