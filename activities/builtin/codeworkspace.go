package builtin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/activities/builtin/internal/fileview"
	"github.com/toolloop/toolloop/sandbox/filetree"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/workspace"
)

// toolCaches matches what tools leave behind for themselves, and nobody wants in a diff.
var toolCaches = regexp.MustCompile(`(^|/)(__pycache__|\.(pytest_cache|mypy_cache|ruff_cache|hypothesis|cache|tox|venv)|[^/]+\.egg-info)/|\.pyc$|(^|/)\.coverage$`)

func (o CodeExecOptions) runInWorkspace(ctx context.Context, own *workspace.Workspace, a codeArguments) (codeOutcome, error) {
	files, leftOut, err := o.filesToRunWith(ctx, own, a)
	if err != nil {
		return codeOutcome{}, err
	}
	spool, err := os.CreateTemp("", "toolloop-changes-")
	if err != nil {
		return codeOutcome{}, &tool.Fault{Message: "the code did not run: the worker has no room for its files", Cause: err}
	}
	os.Remove(spool.Name())       // so that a killed worker leaves nothing behind
	defer os.Remove(spool.Name()) // Windows cannot remove a file while it is open.
	defer spool.Close()

	program, limits := a.program(), own.Limits()
	program.Tree = &filetree.Tree{Files: files, Spool: spool, MaxFiles: limits.MaxFiles, MaxBytes: limits.MaxBytes, Ignore: toolCaches.MatchString}
	outcome, err := o.execute(ctx, program)
	if err != nil {
		return codeOutcome{}, err
	}
	saver := changeSaver{view: fileview.New(ctx, o.Inputs), root: o.Inputs, own: own, given: map[string]filetree.File{}}
	for _, f := range files {
		saver.given[f.Name] = f
	}
	if err := saver.save(ctx, outcome.Result); err != nil {
		return codeOutcome{}, err
	}
	outcome.changes = saver.changes
	if len(saver.refused) > 0 {
		outcome.OutputError = strings.TrimPrefix(outcome.OutputError+"; not kept: "+firstFew(saver.refused), "; ")
	}
	if len(leftOut) > 0 {
		outcome.leftOut = "Left out of the sandbox, for their names or for lack of room: " + firstFew(leftOut)
	}
	return outcome, nil
}

// filesToRunWith returns the files that were reviewed, or without a review those
// that the call names now.
func (o CodeExecOptions) filesToRunWith(ctx context.Context, own *workspace.Workspace, a codeArguments) (files []filetree.File, leftOut []string, err error) {
	now, err := o.selectInputs(ctx, own, a)
	reviewed := tool.CallFrom(ctx).Files
	if reviewed == "" || errors.Is(err, errNoTrees) {
		return now.files(), now.leftOut, err
	}
	// The root may have changed since the review, so an error in it does not count.
	files, err = storedFiles(ctx, own.At(reviewed))
	inArguments := a.fileNames()
	return slices.DeleteFunc(files, func(f filetree.File) bool { return inArguments[f.Name] }), now.leftOut, err
}

func firstFew(items []string) string {
	const most = 5
	if slices.Sort(items); len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, "; ")
}
