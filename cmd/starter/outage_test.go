package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// withFallback makes a second server the site's fallback, and adds tools.
func (s *site) withFallback(url, tools string) {
	s.configure("fallback: spare", fmt.Sprintf("%s\nmodels:\n  spare: {provider: openai-chat, name: stand-in, base_url: %q}", tools, url))
}

func TestAFallbackStartsAfreshAndIsOnRecord(t *testing.T) {
	t.Parallel()
	firstEnds, spareEnds := make(chan error), make(chan error)
	s := newSite(t, slowWriter(firstEnds, "The start"))
	s.withFallback(modelmock.New(t, modelmock.Chat, slowWriter(spareEnds, "The start, anew")).URL, "")
	s.worker()
	attached := s.start("run", "--id", s.id, "Write.")
	attached.Await(t, "The start")
	firstEnds <- overloaded()
	attached.Await(t, "stand-in takes over\n  The start, anew")
	spareEnds <- nil
	assert.Equal(t, "The start, anew and the end.\n", finish(t, attached, 0).stdout)
	assert.Contains(t, s.ok("transcript", s.id).stdout, "## Step 1 by `stand-in`")
}

func TestDoctorTriesTheFallbacks(t *testing.T) {
	t.Parallel()
	s := newSite(t, parrot())
	s.withFallback("http://"+closedPort(t), "")
	found := s.diagnose()
	assert.Regexp(t, "^ok mock answers", found["model"])
	assert.Regexp(t, "^failed .*check the base URL", found["models.spare"])
}

func TestAnOutageIsExplainedAndOutlasted(t *testing.T) {
	t.Parallel()
	var back atomic.Bool
	s := newSite(t, parrot(), modelmock.WithFaults(func(int, llm.Request) modelmock.Fault {
		if back.Load() {
			return modelmock.NoFault
		}
		return modelmock.Overloaded
	}))
	s.configure("attempts: 1", "")
	s.worker()
	attached := s.start("run", "one")
	attached.Await(t, "It tries again by itself at ")
	back.Store(true)
	out := finish(t, attached, 0)
	assert.Regexp(t, "The run has stalled: .*(?i:overloaded)", out.stderr)
	assert.Equal(t, "1: one\n", out.stdout)
}

func TestResumeAll(t *testing.T) {
	t.Parallel()
	var paid atomic.Bool
	model := llmtest.Script(llmtest.Say("", llmtest.Call("read_file", `{"path":"note.txt"}`)), llmtest.Echo())
	server := shared.Server(t)
	s := newSiteOn(t, server, server.Namespace(t), model, modelmock.WithFaults(func(_ int, req llm.Request) modelmock.Fault {
		if len(req.Messages) > 1 && req.Messages[0].Text == "Stall." && !paid.Load() {
			return modelmock.SpentCredit
		}
		return modelmock.NoFault
	}))
	s.worker()
	for _, id := range []string{"one", "two"} {
		s.ok("run", "--detach", "--id", id, "Stall.")
	}
	s.ok("run", "--id", "done", "Finish.")
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, 2, strings.Count(s.ok("list").stdout, "stalled"))
	})
	waiter := s.start("result", "one")
	waiter.Await(t, "Mend the cause")

	paid.Store(true)
	assert.ElementsMatch(t, []string{"one", "two"}, strings.Fields(s.ok("resume", "--all").stdout))
	assert.Contains(t, finish(t, waiter, 0).stdout, "Sign the ledger.")
	assert.Contains(t, s.ok("result", "two").stdout, "Sign the ledger.")
	assert.Equal(t, outcome{"[]\n", "Stalled runs resumed: 0.\n"}, s.ok("resume", "--all", "--json"))
}
