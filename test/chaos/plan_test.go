package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

// The tools in play.
const (
	toolRead   = "read_file"
	toolFetch  = "http_fetch"
	toolDocker = "code_exec"
	toolAppend = "append" // a subprocess sandbox, whose programs have a side effect
)

func gated(tool string) bool { return tool == toolDocker || tool == toolAppend }

// job is one value that a run must find out, in as many calls as that takes.
type job struct {
	token string
	tool  string
	value int
	// flaky has the web server fail until the retries of the first call are spent.
	flaky bool

	// What the operator does if the tool is gated.
	verdict  protocol.Verdict
	edit     bool
	byUpdate bool
	// recant follows the decision with its opposite, which must come to nothing.
	recant bool
}

var tokenPattern = regexp.MustCompile(`r\d+j\d+`)

// outcome is what the model should report. An edit changes the value.
func (j job) outcome() string {
	switch {
	case j.verdict == protocol.Denied:
		return "denied"
	case j.edit:
		return fmt.Sprint(j.value + 1)
	}
	return fmt.Sprint(j.value)
}

// plan is a run: stages in order, each of jobs that are done side by side.
type plan struct {
	id     string
	stages [][]job
}

func newPlan(seed uint64, index int) plan {
	random := rand.New(rand.NewPCG(seed, uint64(index)))
	p := plan{id: fmt.Sprint("r", index), stages: make([][]job, 2+random.IntN(3))}
	tools, n := []string{toolRead, toolFetch, toolDocker, toolAppend}, 0
	for i := range p.stages {
		for range 1 + random.IntN(3) {
			j := job{token: fmt.Sprint(p.id, "j", n), tool: tools[random.IntN(len(tools))], value: random.IntN(1e6), flaky: random.IntN(6) == 0}
			// So no run can end before its operator knows that it has started.
			if n++; n == 1 {
				j.tool = toolAppend
			}
			if gated(j.tool) {
				j.verdict, j.edit, j.byUpdate, j.recant = protocol.Granted, random.IntN(3) == 0, random.IntN(2) == 0, random.IntN(2) == 0
				if random.IntN(4) == 0 {
					j.verdict, j.edit = protocol.Denied, false
				}
			}
			p.stages[i] = append(p.stages[i], j)
		}
	}
	return p
}

func (p plan) jobs() []job { return slices.Concat(p.stages...) }

func (p plan) answer() string {
	var parts []string
	for _, j := range p.jobs() {
		parts = append(parts, j.token+"="+j.outcome())
	}
	return strings.Join(parts, " ")
}

// world is what the jobs read and change.
type world struct {
	plans map[string]plan
	jobs  map[string]job
	// root is the file root. It holds a file for each job that reads or appends.
	root string
	site string
}

// jobIn finds the job that a call's arguments, or their preview, are about.
func (w *world) jobIn(text string) (job, bool) {
	j, ok := w.jobs[tokenPattern.FindString(text)]
	return j, ok
}

func (w *world) file(j job) string { return filepath.Join(w.root, j.token) }

// call differs for each try, or a run of bad luck would pass for a loop.
func (w *world) call(j job, tool string, try int) llm.Call {
	switch tool {
	case toolRead:
		return llmtest.Call(tool, fmt.Sprintf(`{"path": %q, "limit": %d}`, j.token, 10+try))
	case toolFetch:
		return llmtest.Call(tool, fmt.Sprintf(`{"url": "%s/%s?try=%d"}`, w.site, j.token, try))
	}
	return llmtest.Call(tool, w.program(j, j.value, try))
}

// program lingers, to be caught in the act. The one that appends also notes its
// worker, and leaves a child for the sandbox to end.
func (w *world) program(j job, value, try int) json.RawMessage {
	language, code := "python", fmt.Sprintf("import time; time.sleep(0.3); print('value=%d')", value)
	if j.tool == toolAppend {
		language, code = "sh", fmt.Sprintf("sleep 3600 &\necho value=%d worker=$PPID >>'%s'; sleep 1; echo value=%[1]d", value, w.file(j))
	}
	return wire.Encode(map[string]string{"language": language, "code": fmt.Sprintf("# %s try %d\n%s", j.token, try, code)})
}
