package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/protocol"
)

func TestInboxAndList(t *testing.T) {
	t.Parallel()
	for name, indexed := range map[string]bool{"with the attribute": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := shared.Server(t)
			namespace := server.Namespace(t)
			s := newSiteOn(t, server, namespace, signOnce())
			if indexed {
				s.addAttribute(namespace)
			}
			worker := s.worker()
			assert.Equal(t, outcome{stderr: "Nothing waits for approval.\n"}, s.ok("pending"))
			assert.Equal(t, "[]\n", s.ok("list", "--json").stdout)

			// The oldest request is neither first by name nor, once handed over, the first to have started.
			oldest := s.waiting(s.id)
			s.waiting("B")
			s.waiting("A")
			s.ok("run", "--id", "over", "--unattended", "Sign \x1b[2J it.")
			s.handOver()
			eventually(t, func(c *assert.CollectT) {
				states := map[string][]protocol.State{}
				for run := range s.runs.List(t.Context()) {
					states[run.ID] = append(states[run.ID], run.State)
				}
				assert.Equal(c, map[string][]protocol.State{s.id: {"waiting"}, "A": {"waiting"}, "B": {"waiting"}, "over": {"finished"}}, states)
			})
			worker.Kill() // Neither list may need one.

			first, second := s.ok("pending", "--limit", "2", "--json"), s.ok("pending", "--limit", "2", "--page", "2", "--json")
			var order []string
			for _, request := range append(decode[[]toolloop.Request](t, first.stdout), decode[[]toolloop.Request](t, second.stdout)...) {
				order = append(order, request.ID)
			}
			assert.Equal(t, []string{s.id, "B", "A"}, order)
			assert.Contains(t, first.stderr, "--page 2")
			assert.Empty(t, second.stderr)
			assert.Contains(t, s.ok("pending", "--page", "2").stderr, "There is no page 2")
			assert.Regexp(t, `^WAITED .*\n\S+ +`+s.id+` +`+oldest+` +code_exec .*echo first.*Do what the note says\.\n`, s.ok("pending").stdout)

			table := s.ok("list").stdout
			assert.Regexp(t, `\nA +waiting `, table)
			assert.Regexp(t, `\nover +done +\S+ +Sign <U\+001B>\[2J it\.\n`, table)
			assert.Len(t, decode[[]toolloop.Run](t, s.ok("list", "--limit", "3", "--page", "2", "--json").stdout), 1)
		})
	}
}

func (s *site) addAttribute(namespace string) {
	_, err := s.temporal.OperatorService().AddSearchAttributes(s.t.Context(), &operatorservice.AddSearchAttributesRequest{
		Namespace:        namespace,
		SearchAttributes: map[string]enums.IndexedValueType{protocol.SearchAttribute: enums.INDEXED_VALUE_TYPE_KEYWORD},
	})
	require.NoError(s.t, err)
	eventually(s.t, func(c *assert.CollectT) {
		_, err := s.temporal.ListWorkflow(s.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: protocol.SearchAttribute + " = 'waiting'"})
		assert.NoError(c, err)
	})
}
