package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/toolloop/toolloop/internal/wire"
)

// alert is the progress of telling people about one wait.
type alert struct {
	Sent int `json:"sent,omitempty"`
	// Due is when the next notification goes out, and zero if none will.
	Due time.Time `json:"due,omitzero"`
}

func (r *run) newAlert(ctx workflow.Context) alert {
	if !r.Settings.Notify {
		return alert{}
	}
	return alert{Due: workflow.Now(ctx)}
}

// startNotifying sends the notifications that are due, until stop is called. Nothing
// waits for it: a delivery that continue-as-new cuts off is sent again, under its id.
func (r *run) startNotifying(ctx workflow.Context, a *alert, notification wire.Notification) (stop workflow.CancelFunc) {
	waitCtx, stop := workflow.WithCancel(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for !a.Due.IsZero() && waitCtx.Err() == nil {
			if timerUntil(waitCtx, a.Due, "reminder").Get(ctx, nil) != nil {
				return
			}
			n := notification
			n.ID, n.Reminder, n.Time, n.Task = fmt.Sprintf("%s-%d", n.ID, a.Sent), a.Sent, a.Due.UTC(), r.Task
			if err := r.startActivity(withCheckOptions(ctx, "call the webhook"), wire.ActivityNotify, n).Get(ctx, nil); err != nil {
				workflow.GetLogger(ctx).Warn("A notification was not delivered", "error", err)
			}
			a.Sent++
			a.Due = time.Time{}
			if every := time.Duration(r.Settings.RemindEvery); every > 0 {
				a.Due = workflow.Now(ctx).Add(every)
			}
		}
	})
	return stop
}
