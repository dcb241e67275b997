package services

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"sync"

	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shell"
)

//go:embed relay.pl
var perlRelay string

//go:embed relay.sh
var relay string

// Forwarder carries TCP connections through a node. It needs no route and no root.
type Forwarder struct {
	// OnNode runs work with a runner for the node.
	OnNode func(ctx context.Context, work func(driver.Runner) error) error
	Log    *slog.Logger
}

// Forward is a port of this computer that leads to an address in the cluster.
type Forward struct {
	// Address is where to connect.
	Address netip.AddrPort
	stop    context.CancelFunc
	busy    sync.WaitGroup
}

// Listen forwards from local, whose port may be zero for any, until Close. If clients are named, it turns all others away.
func (f Forwarder) Listen(ctx context.Context, local, target netip.AddrPort, clients ...netip.Prefix) (*Forward, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", local.String())
	if err != nil {
		return nil, reason.PortTaken.New("The host port {address} cannot be published", "address", local.String()).Because(err)
	}
	bound, _ := netip.ParseAddrPort(listener.Addr().String())
	forward := &Forward{Address: netip.AddrPortFrom(dialable(local.Addr()), bound.Port())}
	ctx, forward.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	forward.busy.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			forward.busy.Go(func() {
				defer client.Close()
				peer, _ := netip.ParseAddrPort(client.RemoteAddr().String())
				if len(clients) > 0 && !slices.ContainsFunc(clients, func(allowed netip.Prefix) bool { return allowed.Contains(peer.Addr().Unmap()) }) {
					return
				}
				if err := f.OnNode(ctx, func(runner driver.Runner) error { return carry(ctx, runner, client, target) }); err != nil {
					f.Log.Debug("a forwarded connection failed", "target", target, "error", err)
				}
			})
		}
	})
	return forward, nil
}

// carry prefers a connection of SSH's own, since a server allows only a few commands at once.
func carry(ctx context.Context, runner driver.Runner, client net.Conn, target netip.AddrPort) error {
	if dialer, can := runner.(driver.Dialer); can {
		server, err := dialer.Dial(ctx, target)
		if err == nil {
			hostnet.Splice(ctx, client, server)
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	// A runner waits for its input to end, which a client that is still listening never does.
	input, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	go func() {
		_, _ = io.Copy(feed, client)
		_ = feed.Close()
	}()
	return shell.Pipe(ctx, runner, input, client, shell.Args(relay, target.Addr().String(), strconv.Itoa(int(target.Port())), perlRelay)...)
}

// Close frees the port and ends its connections.
func (f *Forward) Close() {
	f.stop()
	f.busy.Wait()
}

func dialable(address netip.Addr) netip.Addr {
	if address.IsUnspecified() {
		return hostnet.Loopback()
	}
	return address
}
