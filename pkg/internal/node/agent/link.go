package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync"

	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/nodeagent/streams"
	"devk/pkg/internal/sys/shell"
)

// Link carries TCP connections and UDP flows into the cluster's network through one node. It needs no route and no root.
// All connections share one connection to the node, which is made again when it has broken, as after a reboot.
type Link struct {
	Connect func(context.Context) (driver.Runner, error)
	// Install is for a node that an older devk has started, and that has no agent yet.
	Install func(context.Context, driver.Runner) error
	// Direct is the node's address if this computer may have a route to it.
	Direct netip.Addr
	Log    *slog.Logger

	mu      sync.Mutex
	runner  driver.Runner
	session *streams.Session
}

// Carry joins a client to an address that the node reaches, until both have ended their data, or ctx ends.
func (l *Link) Carry(ctx context.Context, client streams.Conn, target netip.AddrPort) error {
	runner, err := l.connected(ctx)
	if err != nil {
		return err
	}
	// SSH has streams of its own, unless its server forbids them.
	if dialer, can := runner.(driver.Dialer); can {
		server, err := dialer.Dial(ctx, target)
		if err == nil {
			hostnet.Splice(ctx, client, server)
			return nil
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			l.dropIfBroken(ctx, runner)
			return err
		}
	}
	session, err := l.opened(ctx, runner)
	if err != nil {
		l.dropIfBroken(ctx, runner)
		return err
	}
	return session.Carry(ctx, client, target.String())
}

// CarryDatagrams is Carry for UDP, which SSH's own streams do not have. See streams.Session.CarryDatagrams.
func (l *Link) CarryDatagrams(ctx context.Context, client net.Conn, target netip.AddrPort) error {
	runner, err := l.connected(ctx)
	if err != nil {
		return err
	}
	session, err := l.opened(ctx, runner)
	if err != nil {
		l.dropIfBroken(ctx, runner)
		return err
	}
	return session.CarryDatagrams(ctx, client, target.String())
}

func (l *Link) connected(ctx context.Context) (_ driver.Runner, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runner == nil {
		runner, err := l.Connect(ctx)
		if err != nil {
			return nil, err
		}
		l.runner = runner
	}
	return l.runner, nil
}

// dropIfBroken keeps a runner that still works, since other connections may be using it.
func (l *Link) dropIfBroken(ctx context.Context, runner driver.Runner) {
	if runner.Run(ctx, driver.Command{Args: []string{"true"}}) == nil || ctx.Err() != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runner == runner {
		_ = runner.Close()
		l.runner = nil
	}
}

func (l *Link) opened(ctx context.Context, runner driver.Runner) (*streams.Session, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil && !l.session.Ended() {
		return l.session, nil
	}
	session, err := l.openFastest(ctx, runner)
	const notFound = 127
	if exit, failed := errors.AsType[*driver.ExitError](err); failed && exit.Code == notFound {
		if err = l.Install(ctx, runner); err == nil {
			session, err = l.openFastest(ctx, runner)
		}
	}
	l.session = session
	return session, err
}

func (l *Link) openFastest(ctx context.Context, runner driver.Runner) (*streams.Session, error) {
	if l.Direct.IsValid() {
		session, err := l.open(ctx, runner, l.Direct.String())
		if err == nil {
			return session, nil
		}
		l.Log.Debug("found no direct way to the node agent", "error", err)
	}
	return l.open(ctx, runner)
}

// open starts the agent's end of a session, which runs over the command itself unless the node's address is given.
// The agent's end outlasts ctx, and ends with the session.
func (l *Link) open(ctx context.Context, runner driver.Runner, address ...string) (*streams.Session, error) {
	// An engine's CLI takes files as they are, so no goroutine of devk's copies the data once more.
	input, toNode, inputErr := os.Pipe()
	fromNode, output, outputErr := os.Pipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, fmt.Errorf("making pipes to the node: %w", err)
	}
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	go func() {
		// Through a shell, a program that is missing has the same exit code on every driver.
		args := shell.Args(`exec "$@"`, append([]string{spec.Program, "streams"}, address...)...)
		err := shell.Pipe(lasting, runner, input, output, args...)
		l.Log.Debug("the streams to a node have ended", "error", err)
		ended <- err
		_, _ = input.Close(), output.Close()
	}()
	command := pipes{fromNode, toNode, cancel}
	defer context.AfterFunc(ctx, cancel)()
	var way io.ReadWriteCloser = command
	if len(address) > 0 {
		connection, err := streams.TakeOffer(ctx, command)
		if err != nil {
			return nil, errors.Join(err, command.Close(), <-ended)
		}
		way = pipes{connection, connection, func() { _ = command.Close() }}
	}
	session, err := streams.Open(ctx, way, l.Log)
	if err != nil {
		return nil, errors.Join(err, <-ended)
	}
	return session, nil
}

// pipes lead from and to a command. To close them ends the command.
type pipes struct {
	from io.ReadCloser
	to   io.WriteCloser
	end  func()
}

func (p pipes) Read(data []byte) (int, error)  { return p.from.Read(data) }
func (p pipes) Write(data []byte) (int, error) { return p.to.Write(data) }

func (p pipes) Close() error {
	defer p.end()
	return errors.Join(p.to.Close(), p.from.Close())
}

// Close ends all connections.
func (l *Link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session != nil {
		l.session.Close()
	}
	if l.runner != nil {
		_ = l.runner.Close()
	}
	l.session, l.runner = nil, nil
}
