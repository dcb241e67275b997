// Package shelltest lets a unit test run what is meant for a node.
package shelltest

import (
	"context"
	"os/exec"

	"devk/pkg/driver"
)

// ThisComputer is a runner whose node is the computer that runs the test.
type ThisComputer struct{}

// Run implements driver.Runner.
func (ThisComputer) Run(ctx context.Context, command driver.Command) error {
	process := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	process.Stdin, process.Stdout, process.Stderr = command.Stdin, command.Stdout, command.Stderr
	return process.Run()
}

// Close implements driver.Runner.
func (ThisComputer) Close() error { return nil }
