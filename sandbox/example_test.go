//go:build unix

package sandbox_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolloop/toolloop/sandbox"
)

func Example() {
	box, err := sandbox.NewSubprocess(sandbox.SubprocessOptions{Unsafe: true})
	if err != nil {
		log.Fatal(err)
	}
	result, err := box.Run(context.Background(), sandbox.Program{
		Language: "sh",
		Code:     "sort fruit.txt; exit 3",
		Files:    []sandbox.File{{Name: "fruit.txt", Data: []byte("pear\napple\n")}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Stdout)
	fmt.Println("exit code", result.ExitCode)
	// Output:
	// apple
	// pear
	// exit code 3
}
