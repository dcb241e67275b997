package sshrun

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"devk/pkg/driver"
)

const (
	// OpenSSH allows ten sessions on a connection by default, and frees them a little late.
	maxSessions       = 8
	keepAliveInterval = 15 * time.Second
	keepAliveTimeout  = time.Minute
)

// Runner is one SSH connection. It implements driver.Runner, through sudo if the
// user is not root.
type Runner struct {
	client *ssh.Client
	slots  chan struct{}
	closed chan struct{}
	once   sync.Once
}

func newRunner(client *ssh.Client) *Runner {
	r := &Runner{client: client, slots: make(chan struct{}, maxSessions), closed: make(chan struct{})}
	go r.keepAlive()
	return r
}

// keepAlive ends the connection, and so all commands, when the machine has gone without a word.
func (r *Runner) keepAlive() {
	ticker := time.NewTicker(keepAliveInterval)
	defer ticker.Stop()
	for {
		select {
		case <-r.closed:
			return
		case <-ticker.C:
		}
		silence := time.AfterFunc(keepAliveTimeout, func() { _ = r.Close() })
		_, _, err := r.client.SendRequest("keepalive@openssh.com", true, nil)
		silence.Stop()
		if err != nil {
			return
		}
	}
}

// Close ends the connection.
func (r *Runner) Close() error {
	r.once.Do(func() { close(r.closed) })
	if err := r.client.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Run runs the command. If ctx ends first, the command loses its input and output
// and is left to notice: OpenSSH passes no signal on to root's commands.
func (r *Runner) Run(ctx context.Context, command driver.Command) error {
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var terminal *terminal
	if command.TTY {
		var err error
		if terminal, err = takeTerminal(command); err != nil {
			return err
		}
		defer terminal.restore()
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	streams := &streams{failed: cancel}
	defer streams.close()
	command.Stdout, command.Stderr = streams.guard(command.Stdout), streams.guard(command.Stderr)
	ended := make(chan error, 1)
	go func() { ended <- r.run(ctx, command, terminal) }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	switch exit, exited := errors.AsType[*ssh.ExitError](err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case exited:
		return &driver.ExitError{Code: exit.ExitStatus()}
	case err != nil:
		return fmt.Errorf("running a command over SSH on %s: %w", r.client.RemoteAddr(), err)
	}
	return nil
}

func (r *Runner) run(ctx context.Context, command driver.Command, terminal *terminal) error {
	session, err := r.client.NewSession()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = session.Close() })
	session.Stdin, session.Stdout, session.Stderr = command.Stdin, command.Stdout, command.Stderr
	if terminal != nil {
		if err := terminal.attach(ctx, session); err != nil {
			return err
		}
	}
	return session.Run(commandLine(r.client.User(), command.Args))
}

// commandLine keeps the arguments whole through the login shell.
func commandLine(user string, args []string) string {
	if user != "root" {
		return "exec sudo -n -- " + shellescape.QuoteCommand(args)
	}
	return "exec " + shellescape.QuoteCommand(args)
}
