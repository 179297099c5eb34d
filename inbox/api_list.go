package inbox

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/protocol"
)

// maxListCalls bounds what one page of runs costs, when few match a filter that Temporal cannot apply.
const maxListCalls = 10

type runsReply struct {
	Runs []toolloop.Run `json:"runs"`
	Next string         `json:"next,omitempty"`
}

var (
	// statuses maps a run's status to its name in Temporal's queries.
	statuses = map[string]string{
		"running": "Running", "completed": "Completed", "failed": "Failed", "canceled": "Canceled", "terminated": "Terminated", "timedout": "TimedOut",
	}
	states = []protocol.State{
		protocol.StateRunning, protocol.StateWaiting, protocol.StateAsking, protocol.StateStalled, protocol.StateIdle, protocol.StateFinished,
	}
)

func parseRunFilter(query url.Values) (filter toolloop.Filter, state protocol.State, err error) {
	filter.Agent, state = query.Get("agent"), protocol.State(query.Get("state"))
	switch status := query.Get("status"); {
	case status != "" && statuses[status] == "":
		return filter, "", refuse(http.StatusBadRequest, "The filter status takes one of %s.", strings.Join(slices.Sorted(maps.Keys(statuses)), ", "))
	case state != "" && !slices.Contains(states, state):
		return filter, "", refuse(http.StatusBadRequest, "The filter state takes one of %v.", states)
	case status != "":
		filter.Query = "ExecutionStatus = '" + statuses[status] + "'"
	case state == protocol.StateFinished:
		filter.Query = "ExecutionStatus != 'Running'"
	case state != "":
		filter.Query = "ExecutionStatus = 'Running'"
	}
	filter.Context, err = parseContext(query["context"])
	return filter, state, err
}

func (h *Handler) apiRuns(w http.ResponseWriter, r *http.Request, _ caller) error {
	filter, state, err := parseRunFilter(r.URL.Query())
	if err != nil {
		return err
	}
	p, err := parsePaging("runs", r.URL.Query())
	if err != nil {
		return err
	}
	reply := runsReply{Runs: []toolloop.Run{}}
	for range maxListCalls {
		runs, next, err := h.client.ListPage(r.Context(), filter, p.limit-len(reply.Runs), p.token)
		if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid && len(p.token) > 0 {
			return errBadPage
		} else if err != nil {
			return err
		}
		reply.Runs = append(reply.Runs, slices.DeleteFunc(runs, func(run toolloop.Run) bool { return state != "" && run.State != state })...)
		if p.token = next; len(next) == 0 || len(reply.Runs) >= p.limit {
			break
		}
	}
	reply.Next = encodePage("runs", p.token)
	writeJSON(w, http.StatusOK, reply)
	return nil
}

type pendingReply struct {
	Pending []itemReply `json:"pending"`
	Total   int         `json:"total"`
	Next    string      `json:"next,omitempty"`
}

// itemReply is an [item] as JSON.
type itemReply struct {
	RunID       string            `json:"id"`
	Task        string            `json:"task"`
	Agent       string            `json:"agent,omitempty"`
	Context     map[string]string `json:"context,omitempty"`
	Since       time.Time         `json:"since"`
	Call        *protocol.Waiting `json:"call,omitempty"`
	Cause       string            `json:"cause,omitempty"`
	RetryAt     time.Time         `json:"retry_at,omitzero"`
	RequestedBy string            `json:"requested_by,omitempty"`
}

// bookmark is the first item of the next page. Unlike an offset, it stays valid while
// earlier items are decided.
type bookmark struct {
	Since         time.Time
	RunID, CallID string
}

func (h *Handler) apiPending(w http.ResponseWriter, r *http.Request, c caller) error {
	p, err := parsePaging("pending", r.URL.Query())
	if err != nil {
		return err
	}
	var from bookmark
	if len(p.token) > 0 && json.Unmarshal(p.token, &from) != nil {
		return errBadPage
	}
	items, err := h.waiting(r.Context())
	if err == nil {
		items, err = h.pick(items, c, r.URL.Query())
	}
	if err != nil {
		return err
	}
	reply := pendingReply{Pending: []itemReply{}, Total: len(items)}
	first, _ := slices.BinarySearchFunc(items, item{Since: from.Since, RunID: from.RunID, Call: &protocol.Waiting{CallID: from.CallID}}, olderFirst)
	for _, it := range items[first:] {
		if len(reply.Pending) == p.limit {
			token, _ := json.Marshal(bookmark{it.Since, it.RunID, it.callID()})
			reply.Next = encodePage("pending", token)
			break
		}
		reply.Pending = append(reply.Pending, itemReply{it.RunID, it.Task, it.Agent, it.Context, it.Since, it.Call, it.Cause, it.RetryAt, it.requester})
	}
	writeJSON(w, http.StatusOK, reply)
	return nil
}
