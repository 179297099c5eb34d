package chaos

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
)

const (
	// modelAttempts is how often a worker tries a step, on the model and its fallback, before the run stalls.
	modelAttempts = 3
	// Of so many steps, one meets a fault and one a storm.
	faultEvery, stormEvery = 7, 40

	modelStorm = "model: 429 with Retry-After"
	siteDown   = "site: 503"
)

var modelFaults = []struct {
	name  string
	fault modelmock.Fault
}{
	{"model: 429", modelmock.RateLimited}, {"model: 500", modelmock.ServerError}, {"model: cut stream", modelmock.CutStream},
	{"model: dropped connection", modelmock.DroppedConnection}, {"model: error in the stream", modelmock.ErrorInStream},
	{"model: no credit", modelmock.SpentCredit},
}

// weather makes the model services and the web site fail. The faults are dealt to
// the steps in turn, so that a short test meets them all.
type weather struct {
	world   *world
	figures *tally

	asked tally
	mu    sync.Mutex
	steps map[string]int
	dealt int
}

// place returns a step's number among those of all runs, and how often it has been asked for.
func (w *weather) place(purpose string, req llm.Request) (number, attempt int) {
	key := fmt.Sprint(req.Messages[0].Text, " ", len(req.Messages))
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.steps[key] == 0 {
		w.steps[key] = len(w.steps) + 1
	}
	return w.steps[key], w.asked.add(purpose + key)
}

func (w *weather) fault(_ int, req llm.Request) modelmock.Fault {
	number, attempt := w.place("fault", req)
	if attempt > 1 || number%faultEvery != 0 {
		return modelmock.NoFault
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	dealt := modelFaults[w.dealt%len(modelFaults)]
	if dealt.fault == modelmock.SpentCredit && len(req.Messages) == 1 {
		return modelmock.NoFault // By design, that fails a run at its first step.
	}
	w.dealt++
	w.figures.add(dealt.name)
	return dealt.fault
}

// Complete now and then rate-limits a step until its retries are spent.
func (w *weather) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if number, attempt := w.place("storm", req); number%stormEvery == 0 && attempt <= 2*modelAttempts {
		w.figures.add(modelStorm)
		return llm.Reply{}, &llm.Error{Kind: llm.Unavailable, Message: "slow down", RetryAfter: 50 * time.Millisecond}
	}
	return w.world.Complete(ctx, req)
}

func (w *weather) ServeHTTP(out http.ResponseWriter, req *http.Request) {
	switch j, ok := w.world.jobIn(req.URL.Path); {
	case !ok:
		http.NotFound(out, req)
	case j.flaky && req.FormValue("try") == "0":
		w.figures.add(siteDown)
		http.Error(out, "later", http.StatusServiceUnavailable)
	default:
		fmt.Fprintf(out, "value=%d\n", j.value)
	}
}

func (w *weather) faultNames() []string {
	names := []string{modelStorm, siteDown}
	for _, f := range modelFaults {
		names = append(names, f.name)
	}
	return names
}
