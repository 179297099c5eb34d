// Command worker runs ToolLoop workflows and their tools.
package main

import (
	"os"

	"github.com/toolloop/toolloop/internal/app/command"
	"github.com/toolloop/toolloop/internal/app/daemon"
)

func main() { os.Exit(command.Main(daemon.Command())) }
