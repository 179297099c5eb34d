package workspace_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/toolloop/toolloop/store"
	"github.com/toolloop/toolloop/workspace"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "store")
	check(err)
	defer os.RemoveAll(dir)
	files := store.Dir(dir)
	check(files.Init(ctx))

	w := workspace.New(files, workspace.Limits{})
	_, err = w.Write(ctx, "notes/plan.txt", strings.NewReader("Measure first.\n"), 0o644)
	check(err)
	digest, err := w.Commit(ctx)
	check(err)

	// The digest is all that another worker needs.
	r, err := workspace.New(files, workspace.Limits{}).At(digest).Open(ctx, "notes/plan.txt")
	check(err)
	defer r.Close()
	plan, err := io.ReadAll(r)
	check(err)
	fmt.Printf("%s", plan)
	// Output: Measure first.
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
