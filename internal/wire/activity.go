package wire

import "strings"

// The activity types besides the tools.
const (
	ActivityPrepare       = "toolloop.prepare"
	ActivitySettings      = "toolloop.settings"
	ActivityModel         = "toolloop.model"
	ActivityCompact       = "toolloop.compact"
	ActivityCheckEdit     = "toolloop.check_edit"
	ActivityScreenMessage = "toolloop.screen_message"
	ActivityScreenResult  = "toolloop.screen_result"
	ActivityNotify        = "toolloop.notify"
)

// ExistingActivityID is the id of the activity that runs a team's existing activity for a call.
func ExistingActivityID(callID, target string) string { return callID + "/" + target }

// RunsOwnTool reports whether an activity in a history takes a [ToolInput], so
// that its type is a tool's name and its id a call's.
//
// No tool's name has a dot, which sets apart the types above. No call's id has a
// slash, which sets apart [ExistingActivityID].
func RunsOwnTool(activityType, activityID string) bool {
	return !strings.Contains(activityType, ".") && !strings.Contains(activityID, "/")
}

// Scope is what an activity knows of the run that it works for. Each of ours
// takes it as its last argument; it is zero if a released worker scheduled the activity.
type Scope struct {
	// Indexed is the run's latest [Settings.SearchAttribute], for a worker that cannot find out.
	Indexed bool `json:"indexed,omitempty"`
}
