package docker_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/docker"
)

// This needs an engine, and pulls the default image if it is missing.
func Example() {
	ctx := context.Background()
	box, err := docker.New(ctx, docker.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()

	result, err := box.Run(ctx, sandbox.Program{Language: "python", Code: "print(sum(range(101)))"})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Print(result.Stdout)
}
