package activities

import (
	"context"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
)

// metrics returns a handler with the run's agent, and the tags that are given as names
// and values in turn. An empty value stays, since Prometheus wants the same labels each time.
func metrics(ctx context.Context, tags ...string) client.MetricsHandler {
	tagged := map[string]string{"agent": scopeOf(ctx).Agent}
	for i := 0; i+1 < len(tags); i += 2 {
		tagged[tags[i]] = tags[i+1]
	}
	return activity.GetMetricsHandler(ctx).WithTags(tagged)
}

// count adds to a counter, with tags as for [metrics].
func count(ctx context.Context, name string, n int, tags ...string) {
	metrics(ctx, tags...).Counter(name).Inc(int64(n))
}
