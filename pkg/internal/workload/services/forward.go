package services

import (
	"context"
	_ "embed"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"

	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shell"
)

//go:embed relay.pl
var relay string

// Forwarder carries TCP connections through a node. It needs no route and no root.
type Forwarder struct {
	Runner driver.Runner
	Log    *slog.Logger
}

// Forward is a port of this computer that leads to an address in the cluster.
type Forward struct {
	// Address is where to connect.
	Address netip.AddrPort
	stop    context.CancelFunc
	busy    sync.WaitGroup
}

// Listen forwards from local, whose port may be zero for any, until Close.
func (f Forwarder) Listen(ctx context.Context, local, target netip.AddrPort) (*Forward, error) {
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
			forward.busy.Go(func() { f.carry(ctx, client, target) })
		}
	})
	return forward, nil
}

func (f Forwarder) carry(ctx context.Context, client net.Conn, target netip.AddrPort) {
	defer client.Close()
	// A runner waits for its input to end, which a client that is still listening never does.
	input, feed, err := os.Pipe()
	if err == nil {
		defer input.Close()
		go func() {
			_, _ = io.Copy(feed, client)
			_ = feed.Close()
		}()
		err = shell.Pipe(ctx, f.Runner, input, client, "perl", "-e", relay, target.Addr().String(), strconv.Itoa(int(target.Port())))
	}
	if err != nil {
		f.Log.Debug("a forwarded connection failed", "target", target, "error", err)
	}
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
