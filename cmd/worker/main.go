// Command worker runs ToolLoop workflows and their tools.
package main

import (
	"os"

	"github.com/toolloop/toolloop/internal/command"
	"github.com/toolloop/toolloop/internal/daemon"
)

func main() { os.Exit(command.Main(daemon.Command())) }
