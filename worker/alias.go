package worker

import (
	"reflect"

	"go.temporal.io/sdk/activity"

	"github.com/toolloop/toolloop/activities"
)

// withoutName hides a function's Go name. The SDK makes that name an alias of the
// registered one, so calls of a team's own "notify" would go to "toolloop.notify".
func withoutName(fn any) any {
	value := reflect.ValueOf(fn)
	return reflect.MakeFunc(value.Type(), value.Call).Interface()
}

type aliasFreeRegistry struct{ activities.Registry }

func (r aliasFreeRegistry) RegisterActivityWithOptions(fn any, options activity.RegisterOptions) {
	r.Registry.RegisterActivityWithOptions(withoutName(fn), options)
}

type aliasFreeEnvironment struct{ TestEnvironment }

func (e aliasFreeEnvironment) RegisterActivityWithOptions(fn any, options activity.RegisterOptions) {
	e.TestEnvironment.RegisterActivityWithOptions(withoutName(fn), options)
}
