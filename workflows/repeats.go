package workflows

import "slices"

const (
	// A failing call is warned about the third time, and ends the run the fifth.
	warnAfterRepeats = 3
	stopAfterRepeats = 5
	// repeatWindow is for how many steps a failure is remembered.
	repeatWindow = 3

	// Steps that bring nothing new are warned about from the fifth in a row, and the twentieth ends the run.
	warnAfterStaleSteps = 5
	stopAfterStaleSteps = 20
	// maxSeenResults is how many different results are remembered, and so the longest cycle that is noticed.
	maxSeenResults = 64
)

// repeat counts the recent steps in which one call failed in one way.
type repeat struct {
	Fingerprint string `json:"fingerprint"`
	Count       int    `json:"count"`
	Step        int    `json:"step"`
}

// trackRepeats takes in the failures of the step that has just ended.
func (r *run) trackRepeats() (warned []*call, looping bool) {
	r.Failures = slices.DeleteFunc(r.Failures, func(f repeat) bool { return r.Steps-f.Step > repeatWindow })
	for _, c := range r.Calls {
		if !c.Failed {
			continue
		}
		// A call that fails in a new way, such as tests after a fix, is progress.
		// The wording of a denial is not.
		how := c.Plan.Rejected
		if c.Ran {
			how = string(c.Result)
		}
		count := r.countFailure(fingerprint(r.name(c), r.unedited(c), how))
		if count >= warnAfterRepeats {
			warned = append(warned, c)
		}
		looping = looping || count >= stopAfterRepeats
	}
	return warned, looping
}

func (r *run) countFailure(id string) int {
	i := slices.IndexFunc(r.Failures, func(f repeat) bool { return f.Fingerprint == id })
	if i < 0 {
		i = len(r.Failures)
		r.Failures = append(r.Failures, repeat{Fingerprint: id})
	}
	if f := &r.Failures[i]; f.Step != r.Steps {
		f.Count, f.Step = f.Count+1, r.Steps
	}
	return r.Failures[i].Count
}

// progress detects a model that loops over calls which succeed but return nothing new.
type progress struct {
	// Seen holds fingerprints of recent calls, each with its result.
	Seen []string `json:"seen,omitempty"`
	// StaleSteps counts the steps in a row that added nothing to Seen.
	StaleSteps int `json:"stale_steps,omitempty"`
}

// trackProgress takes in the results of the step that has just ended, and returns its StaleSteps.
func (r *run) trackProgress() int {
	if r.revision == revision1 {
		return 0
	}
	p := &r.Progress
	p.StaleSteps++
	for _, c := range r.Calls {
		id := fingerprint(r.name(c), string(r.arguments(c)), string(c.Result))
		seen := slices.Contains(p.Seen, id)
		if !seen {
			p.Seen = appendBounded(p.Seen, id, maxSeenResults)
		}
		if !seen || c.Plan.Polled {
			p.StaleSteps = 0
		}
	}
	return p.StaleSteps
}
