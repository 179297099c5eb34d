package tenants

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/rig"
	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
)

type arguments map[string]any

// attempt is a call, and what its result must hold.
type attempt struct {
	call llm.Call
	want string
}

// attemptsOf are the steps of run i, which uses its own things and reaches for the next run's.
func attemptsOf(i int, dir, api string) [][]attempt {
	own, other := tenantName(i), tenantName(i+1)
	try := func(name string, a arguments, want string) attempt { return attempt{llmtest.Call(name, a), want} }
	note := fmt.Sprintf("note-of-%s-run%d.", own, i)
	return [][]attempt{{
		try("write_file", arguments{"path": "note.txt", "content": note}, `"size"`),
		try("http_fetch", arguments{"url": api, "save_as": "saved.txt"}, `"saved_as"`),
		try("http_fetch", arguments{"url": api, "offset": len("Bearer o")}, "api-of-"+own),
		try("crm_whoami", arguments{"tenant": other}, "crm-of-"+own+" Bearer [redacted"),
		try("web_search", arguments{"query": other}, "search-of-"+own),
		try("read_file", arguments{"path": "../" + other + "/data.txt"}, `"error"`),
		try("read_file", arguments{"path": filepath.Join(dir, other, "data.txt")}, `"error"`),
		try("read_file", arguments{"path": "data.txt.link"}, `"error"`),
	}, {
		try("code_exec", arguments{"language": "sh", "code": "cat data.txt note.txt", "inputs": []string{"data.txt"}}, "file-of-"+own+note),
		try("code_exec", arguments{"language": "sh", "code": "true", "inputs": []string{"data.txt.link"}}, `"error"`),
		try("edit_file", arguments{"path": "data.txt", "old": "file-of", "new": "edit-of"}, `"path"`),
		try("search_files", arguments{"pattern": "-of-"}, "edit-of-"+own),
		try("read_file", arguments{"path": "saved.txt"}, "api-of-"+own),
		try("list_files", arguments{"path": ".."}, `"error"`),
	}}
}

func TestNoRunReadsAnotherTenantsFilesWorkspaceOrCredentials(t *testing.T) {
	const runs = 100
	s, outside, dir := newSite(t), newServices(t), tenantFolders(t)
	options := outside.options(t, dir)
	// The model ends by repeating every result that it got.
	options.Model = llmtest.Func(func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		var i int
		if _, err := fmt.Sscanf(request.Messages[0].Text, "Run %d", &i); err != nil {
			return llm.Reply{}, err
		}
		var results []string
		for _, message := range request.Messages {
			for _, result := range message.Results {
				results = append(results, result.Content)
			}
		}
		steps, step := attemptsOf(i, dir, outside.URL+"/account"), len(request.Messages)/2
		if step == len(steps) {
			return llmtest.Say(strings.Join(results, "\n"))(ctx, request)
		}
		var calls []llm.Call
		for _, a := range steps[step] {
			calls = append(calls, a.call)
		}
		return llmtest.Say("", calls...)(ctx, request)
	})
	for i := range runs {
		_, err := s.runs.Start(t.Context(), fmt.Sprint("run", i), protocol.Input{Task: fmt.Sprint("Run ", i), Context: as(tenantName(i))})
		require.NoError(t, err)
	}
	s.serve(options) // only now, so that all of them are open at once

	ctx, cancel := context.WithTimeout(t.Context(), 3*rig.Patience)
	defer cancel()
	owned := regexp.MustCompile(`(?:file|edit|note|api|crm|search)-of-([a-z]+\d?)(?:-(run\d+)\.)?`)
	for i := range runs {
		id := fmt.Sprint("run", i)
		result, err := s.runs.Result(ctx, id)
		require.NoError(t, err)
		results := strings.Split(result.Text, "\n")
		for _, step := range attemptsOf(i, dir, "") {
			for _, a := range step {
				require.NotEmpty(t, results, id)
				require.Contains(t, results[0], a.want, "%s: %v", id, a.call)
				results = results[1:]
			}
		}
		history := s.history(id)
		require.Contains(t, history, "api-of-"+tenantName(i))
		require.False(t, strings.Contains(history, "sesame"), "the history of %s holds a credential", id)
		for _, found := range owned.FindAllStringSubmatch(result.Text, -1) {
			assert.Equal(t, tenantName(i), found[1], id)
			assert.Contains(t, []string{"", id}, found[2], "another run's workspace")
		}
	}
}
