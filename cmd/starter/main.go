// Command starter starts, follows and approves runs.
package main

import (
	"os"

	"github.com/toolloop/toolloop/internal/app/command"
	"github.com/toolloop/toolloop/internal/app/starter"
)

func main() { os.Exit(command.Main(starter.Command())) }
