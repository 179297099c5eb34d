package chaos

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/protocol"
)

// judgeEffect returns what is wrong with the file that a job appends to.
func judgeEffect(j job, content string) (problem string) {
	switch lines := strings.Count(content, "\n"); {
	case j.verdict == protocol.Denied && content == "":
		return ""
	case j.verdict == protocol.Denied:
		return "it was denied, and ran"
	case lines != 1:
		return fmt.Sprintf("it ran %d times", lines)
	case content != "value="+j.outcome()+"\n":
		return "it wrote " + content
	}
	return ""
}

// judgeFiles returns what is wrong with a workspace. Both maps are from path to content.
func judgeFiles(want, got map[string]string) (problems []string) {
	for path, content := range want {
		if found, ok := got[path]; !ok {
			problems = append(problems, path+" was lost")
		} else if found != content {
			problems = append(problems, fmt.Sprintf("%s holds %q, not %q", path, found, content))
		}
	}
	for path := range got {
		if _, ok := want[path]; !ok {
			problems = append(problems, path+" should not be there")
		}
	}
	return problems
}

// readWorkspace reads all of a run's files from the store.
func readWorkspace(ctx context.Context, runs *toolloop.Client, id string) (map[string]string, error) {
	workspace, err := runs.Workspace(ctx, id)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for entry, err := range workspace.Walk(ctx, ".") {
		if err != nil {
			return nil, err
		}
		file, err := workspace.OpenAt(ctx, entry.Path)
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(file)
		if file.Close(); err != nil {
			return nil, err
		}
		files[entry.Path] = string(content)
	}
	return files, nil
}
