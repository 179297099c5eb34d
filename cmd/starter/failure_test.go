package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop/internal/testkit/modelmock"
	"github.com/toolloop/toolloop/internal/testkit/rig"
)

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	s := &site{t: t, env: []string{"TEMPORAL_ADDRESS=" + closedPort(t), "TOOLLOOP_DEV_DIR=" + t.TempDir()}}
	model := "--base-url http://" + closedPort(t)
	for line, reason := range map[string]string{
		"":                                     "name a command",
		"aprove a b":                           "Did you mean this?",
		"run":                                  "accepts 1 arg",
		"run two words":                        "accepts 1 arg",
		"run --max-steps -1 task":              "cannot be negative",
		"run --approval-timeout soon task":     "invalid duration",
		"run --model m task " + model:          "need --dev",
		"run --detach --model m task " + model: "need --dev",
		"run --dev task " + model:              "needs --model",
		"run --dev --sandbox subprocess a":     "add --unsafe",
		"run --id=-x task":                     "cannot start with -",
		"approve run-1":                        "accepts 2 arg",
		"resume":                               "either one run",
		"resume --all run-1":                   "either one run",
		"list --limit 0":                       "must be from 1",
		"pending --no-such-flag":               "unknown flag",
	} {
		s.refuses(2, reason, strings.Fields(line)...)
	}
	assert.Contains(t, s.ok("--help").stdout, "Exit 0 is success")
}

func TestNoServerNamesTheFix(t *testing.T) {
	t.Parallel()
	address := closedPort(t)
	s := &site{t: t, env: []string{"TEMPORAL_ADDRESS=" + address}}
	worker := rig.Start(t, rig.Command(t, s.env, "worker", "--model", "mock", "--base-url", "http://"+closedPort(t)))
	want := "no Temporal server answers at " + address + ": pass --dev"
	s.refuses(1, want, "run", "Sign.")
	s.refuses(1, want, "list")
	assert.Contains(t, finish(t, worker, 1).stderr, want)
}

func TestNoWorkerNamesTheFix(t *testing.T) {
	t.Parallel()
	s := newSite(t, parrot())
	s.refuses(1, "no worker is polling task queue "+s.id+"; start one with: worker --config "+s.dir, "run", "--id", s.id, "one")
	s.refuses(1, "there is no run "+s.id, "watch", s.id)

	out := s.ok("run", "--detach", "--json", "--id", s.id, "one")
	assert.Equal(t, `{"id":"`+s.id+`"}`+"\n", out.stdout)
	assert.Contains(t, out.stderr, "It waits, because no worker is polling")
	impatient := s.start("result", s.id)
	impatient.Await(t, "no worker is polling")
	impatient.Signal(os.Interrupt)
	assert.Contains(t, finish(t, impatient, 1).stderr, "starter: interrupted")

	s.worker()
	assert.Equal(t, "1: one\n", s.ok("result", s.id).stdout)
}

func TestResultLooksForAWorkerOnTheRunsOwnQueue(t *testing.T) {
	t.Parallel()
	s := newSite(t, parrot())
	queue := s.id + "-shop"
	s.ok("run", "--detach", "--task-queue", queue, "--id", s.id, "one")

	waiting := s.start("result", s.id)
	waiting.Await(t, "no worker is polling")
	rig.Worker(t, s.env, "--task-queue", queue)
	out := finish(t, waiting, 0)
	assert.Contains(t, out.stderr, "task queue "+queue+";")
	assert.Contains(t, out.stderr, "--task-queue "+queue+"\n")
	assert.Equal(t, "1: one\n", out.stdout)
}

func TestAModelThatFailsIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, parrot(), modelmock.WithKey("right"))
	assert.Contains(t, finish(t, rig.Start(t, rig.Command(t, s.env, "worker", "--config=")), 1).stderr, "no model is configured: set ANTHROPIC_API_KEY")

	worker := s.worker()
	s.refuses(1, "the run failed: ", "run", "--id", s.id, "one")
	s.refuses(1, "401", "result", s.id)
	worker.Kill()

	address := closedPort(t)
	s.id, s.model = s.id+"-away", &modelmock.Server{URL: "http://" + address}
	s.configure("", "")
	assert.Regexp(t, "^failed .*check the base URL", s.diagnose()["model"])
	s.worker()
	attached := s.start("run", "one")
	attached.Await(t, "The model failed")
	attached.Await(t, "refused")
}

func TestOtherWorkflowsAndNamespacesAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, parrot())
	_, err := s.temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: s.id, TaskQueue: s.id}, "Payroll")
	require.NoError(t, err)
	for _, name := range []string{"watch", "result", "transcript", "pending", "cancel", "resume"} {
		s.refuses(1, `is a "Payroll", not a ToolLoop`, name, s.id)
	}
	s.refuses(1, `is a "Payroll", not a ToolLoop`, "send", s.id, "Hello.")

	s.env = append(s.env, "TEMPORAL_NAMESPACE=absent")
	s.refuses(1, "namespace create --namespace absent", "list")
	s.refuses(1, "namespace create --namespace absent", "run", "one")
}
