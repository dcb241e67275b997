package shell

import (
	"bytes"
	"context"
	"io"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/hostcmd"
)

// Pipe runs a program on a node with data on its input, its output or both.
func Pipe(ctx context.Context, runner driver.Runner, stdin io.Reader, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	if err := runner.Run(ctx, driver.Command{Args: args, Stdin: stdin, Stdout: stdout, Stderr: &stderr}); err != nil {
		return &hostcmd.Error{Program: "node", Stderr: hostcmd.Tail(stderr.String()), Err: err}
	}
	return nil
}

// Args is the command for a script that leaves standard input free for data. It is no place for secrets.
func Args(script string, args ...string) []string {
	return append([]string{"bash", "-c", prelude + script, "bash"}, args...)
}
