package workflows

import (
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/toolloop/toolloop/internal/wire"
)

// describeFailure tells the model why a call has no result, and whether it may
// have had its effect all the same.
func (r *run) describeFailure(err error, plan wire.Plan) string {
	problem, mayHaveRun := r.lastProblem(err, plan)
	// Revision 1 took a tool that is safe to retry for one that has no effect.
	harmless := plan.ReadOnly
	if r.revision == revision1 {
		harmless = plan.Repeatable
	}
	if mayHaveRun && !harmless {
		return problem + r.say.OutcomeUnknown.with()
	}
	return problem
}

// lastProblem describes the failure of a call's last attempt. It passes on only our own
// activities' messages, since anyone else's may hold addresses or paths.
func (r *run) lastProblem(err error, plan wire.Plan) (problem string, mayHaveRun bool) {
	// If the last attempt never started, an earlier one may still have run.
	retried := plan.Attempts > 1 && r.revision != revision1

	// Deeper causes are a child's own activities, and say nothing of what it has done.
	switch cause := errors.Unwrap(err).(type) { //nolint:errorlint // Only the direct cause counts.
	case *temporal.TimeoutError:
		switch cause.TimeoutType() {
		case enums.TIMEOUT_TYPE_SCHEDULE_TO_START:
			// Temporal gives the failure of the attempt before, if there was one, as the cause.
			if !retried || cause.Unwrap() == nil {
				return r.say.NoWorker.with(), false
			}
			return r.say.WorkerLost.with(), true
		case enums.TIMEOUT_TYPE_HEARTBEAT:
			return r.say.WorkerLost.with(), true
		default:
			return r.say.TimedOut.with("{wait}", time.Duration(plan.Timeout).String()), true
		}
	case *temporal.ApplicationError:
		switch missing := cause.Type() == errorNotRegistered && plan.Kind != wire.KindWorkflow; {
		case missing && (!retried || plan.ReadOnly):
			return r.say.NotRegistered.with(), false
		case cause.Type() == wire.ErrorToolFault:
			return cause.Message(), true
		}
	}
	if r.work.Err() != nil {
		return r.say.Interrupted.with(), true
	}
	return r.say.Failed.with(), true
}
