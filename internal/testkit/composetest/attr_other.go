//go:build !linux

package composetest

import "os/exec"

// Start skips the test before it comes to these.

func runAs(*exec.Cmd, uint32) {}

func dieWithTest(*exec.Cmd) {}
