package chaos

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
)

// modelAttempts is how often a worker tries a step before the run stalls.
const modelAttempts = 6

// weather makes the model service and the web site fail. What strikes a step
// depends on the seed alone, not on the order of requests.
type weather struct {
	seed    uint64
	world   *world
	seen    tally
	figures *tally
}

// dice returns the luck of a step, and how often it has been asked for.
func (w *weather) dice(purpose string, req llm.Request) (random *rand.Rand, attempt int) {
	key := fmt.Sprint(purpose, " ", req.Messages[0].Text, " ", len(req.Messages))
	return rand.New(rand.NewPCG(w.seed, uint64(crc32.ChecksumIEEE([]byte(key))))), w.seen.add(key)
}

// A first step is spared what would stall a later one, since by design it fails the run.
func canStall(req llm.Request) bool { return len(req.Messages) > 1 }

func (w *weather) fault(_ int, req llm.Request) modelmock.Fault {
	faults := []struct {
		name  string
		fault modelmock.Fault
	}{
		{"429", modelmock.RateLimited}, {"500", modelmock.ServerError}, {"cut stream", modelmock.CutStream},
		{"dropped connection", modelmock.DroppedConnection}, {"error in the stream", modelmock.ErrorInStream}, {"no credit", modelmock.SpentCredit},
	}
	random, attempt := w.dice("fault", req)
	pick := random.IntN(4 * len(faults))
	if attempt > 1 || pick >= len(faults) || faults[pick].fault == modelmock.SpentCredit && !canStall(req) {
		return modelmock.NoFault
	}
	w.figures.add("model: " + faults[pick].name)
	return faults[pick].fault
}

// Complete now and then rate-limits a step until its retries are spent.
func (w *weather) Complete(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if random, attempt := w.dice("storm", req); random.IntN(30) == 0 && attempt <= modelAttempts && canStall(req) {
		w.figures.add("model: 429 with Retry-After")
		return llm.Reply{}, &llm.Error{Kind: llm.Unavailable, Message: "slow down", RetryAfter: 50 * time.Millisecond}
	}
	return w.world.Complete(ctx, req)
}

func (w *weather) ServeHTTP(out http.ResponseWriter, req *http.Request) {
	switch j, ok := w.world.jobIn(req.URL.Path); {
	case !ok:
		http.NotFound(out, req)
	case j.flaky && req.FormValue("try") == "0":
		w.figures.add("site: 503")
		http.Error(out, "later", http.StatusServiceUnavailable)
	default:
		fmt.Fprintf(out, "value=%d\n", j.value)
	}
}

// tally counts by name, from any goroutine.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
	return t.counts[name]
}

func (t *tally) all() map[string]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}
