package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/internal/testkit/temporaltest"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

// deploy starts one build: a main worker told by variables, and one for the file tools told by
// flags. Only that build's root has a note with its name.
func (s *site) deploy(build string) (main, files *rig.Process) {
	s.write(build+"/note.txt", "read by build "+build)
	s.configure("tools: {files: {root: %s, approval: always, task_queue: %s-files}}\nagents: {lead: {delegates: [reader]}, reader: {description: Reads.}}", build, s.queue)
	return s.worker("TEMPORAL_DEPLOYMENT_NAME="+s.queue, "TEMPORAL_WORKER_BUILD_ID="+build),
		s.worker("--only", "files", "--deployment-name", s.queue, "--build-id", build)
}

func TestWaitingRunsMoveToTheCurrentVersion(t *testing.T) {
	s := newSite(t, siteOptions{})
	mainA, filesA := s.deploy("A")
	makeCurrent := "temporal worker deployment set-current-version --namespace default --deployment-name " + s.queue + " --build-id A"
	assert.Contains(t, mainA.Stderr.String(), makeCurrent)
	s.eventually(func(c *assert.CollectT) { assert.Contains(c, s.doctor(), makeCurrent) })
	alone := s.start(readFile("note.txt"))
	status := s.starter("status", alone)
	assert.Equal(t, 1, status.Wait(t))
	assert.Contains(t, status.Stderr.String(), makeCurrent)
	temporaltest.MakeCurrent(t, s.temporal, s.queue, "A", s.queue, s.queue+"-files")
	assert.NotContains(t, s.doctor(), "failed")

	delegate := llmtest.Call("delegate", map[string]string{"agent": "reader", "task": taskOf(readFile("note.txt"))})
	parent, err := s.runs.Start(s.ctx, "", protocol.Input{Agent: "lead", Task: taskOf(delegate)})
	assert.NoError(t, err)
	s.await(alone, protocol.StateWaiting)
	s.await(parent, protocol.StateWaiting)

	mainB, filesB := s.deploy("B")
	temporaltest.MakeCurrent(t, s.temporal, s.queue, "B", s.queue, s.queue+"-files")
	s.stop(mainA)
	s.stop(filesA)
	temporaltest.AwaitDrained(t, s.temporal, s.queue, "A")
	for _, id := range []string{alone, parent} {
		s.approve(id)
		assert.Contains(t, s.results(id)[0], "read by build B")
	}
	s.stop(mainB)
	s.stop(filesB)
}

func TestMistakesInAVersion(t *testing.T) {
	s := newSite(t, siteOptions{})
	s.configure("")
	assert.Contains(t, s.refusal("TEMPORAL_WORKER_BUILD_ID=A"), "needs both --deployment-name and --build-id")
	assert.Contains(t, s.refusal("--deployment-name", "corp.agents", "--build-id", "A"), "deployment name cannot contain '.'")
}

func (s *site) doctor() string {
	p := s.starter("doctor")
	p.Wait(s.T)
	return p.Stdout.String()
}
