// Package cli is devk's command line: it parses, calls lifecycle, and prints.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"devk/pkg/driver"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
	"devk/translations"
)

// Main runs devk with the given arguments and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second signal ends devk at once.
	context.AfterFunc(ctx, stop)
	// A reader that has gone must not kill a start half way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv, catalogue: msg.Load(translations.Files, os.Getenv)}
	a.display = newTextDisplay(a.stderr, a.catalogue, a.getenv)
	root := a.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)

	// Only an exit status that a command returns bare is its own.
	if exit, ok := err.(*driver.ExitError); ok { //nolint:errorlint // See above.
		return exit.Code
	}
	switch {
	case err == nil, errors.Is(err, syscall.EPIPE) && a.reporting:
		return 0
	case ctx.Err() != nil:
		err = context.Canceled
	case !a.parsed:
		err = reason.Usage.Wrap(err, "The command line is not valid")
	}
	failure := reason.Of(err)
	a.display.failure(failure)
	return failure.ExitCode()
}
