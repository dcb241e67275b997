// Package hostcmd runs programs on the computer that devk runs on.
package hostcmd

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Command is a program to run. Its arguments are logged, so they hold no secret.
type Command struct {
	Args []string
	// Env is added to devk's own environment.
	Env []string
	// Unset names variables of devk's own that the program does not get.
	Unset []string
	Dir   string
	Stdin io.Reader
}

// Environ is the whole environment that the program gets.
func (c Command) Environ() []string {
	return append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(c.Unset, name)
	}), c.Env...)
}

// Output runs the command and returns its standard output, trimmed.
func (c Command) Output(ctx context.Context, log *slog.Logger) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Env, cmd.Dir = c.Environ(), c.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, &stdout, &stderr
	// Ask first, so that the program can undo its mounts and temporary files.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = time.Second
	began := time.Now()
	err := cmd.Run()
	log.Debug("ran", "args", c.Args, "took", time.Since(began), "error", err, "stderr", Tail(stderr.String()))
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return "", &Error{Program: strings.Join(c.Args[:min(2, len(c.Args))], " "), Stderr: Complaint(stderr.String()), Err: err}
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Feed runs consume on what produce writes. If both fail, the one that failed
// first is the cause.
func Feed(produce func(io.Writer) error, consume func(io.Reader) error) error {
	reader, writer := io.Pipe()
	produced := make(chan error, 1)
	go func() {
		err := produce(writer)
		produced <- err
		writer.CloseWithError(err)
	}()
	err := consume(reader)
	select {
	case produceErr := <-produced:
		if produceErr != nil {
			return produceErr
		}
	default:
		_ = reader.Close()
		<-produced
	}
	return err
}
