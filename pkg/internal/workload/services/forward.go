package services

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"

	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/nodeagent/streams"
	"devk/pkg/internal/report/reason"
)

// Forwarder opens ports of this computer that lead into the cluster.
type Forwarder struct {
	// Carry joins a client to its target, and returns when both have ended their data.
	Carry func(ctx context.Context, client streams.Conn, target netip.AddrPort) error
	// CarryDatagrams does the same for UDP. Each read of its client gives one datagram, and each write takes one.
	CarryDatagrams func(ctx context.Context, client net.Conn, target netip.AddrPort) error
	Log            *slog.Logger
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
	return Accept(ctx, local, func(ctx context.Context, client *net.TCPConn) {
		defer client.Close()
		if !admits(clients, client.RemoteAddr().(*net.TCPAddr).AddrPort()) {
			return
		}
		if err := f.Carry(ctx, client, target); err != nil {
			f.Log.Debug("a forwarded connection failed", "target", target, "error", err)
		}
	})
}

func admits(clients []netip.Prefix, peer netip.AddrPort) bool {
	return len(clients) == 0 ||
		slices.ContainsFunc(clients, func(allowed netip.Prefix) bool { return allowed.Contains(peer.Addr().Unmap()) })
}

// Accept hands each connection to a port of this computer to serve, which has to close it. The context of serve ends with Close.
func Accept(ctx context.Context, local netip.AddrPort, serve func(context.Context, *net.TCPConn)) (*Forward, error) {
	// Go listens with Multipath TCP unless it is told not to, and each connection then pays for falling back.
	var plain net.ListenConfig
	plain.SetMultipathTCP(false)
	listener, err := plain.Listen(ctx, "tcp", local.String())
	if err != nil {
		return nil, portTaken(local, err)
	}
	ctx, forward := newForward(ctx, local, listener.Addr().(*net.TCPAddr).AddrPort(), listener)
	forward.busy.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			forward.busy.Go(func() { serve(ctx, client.(*net.TCPConn)) })
		}
	})
	return forward, nil
}

func portTaken(local netip.AddrPort, cause error) error {
	return reason.PortTaken.New("The host port {address} cannot be published", "address", local.String()).Because(cause)
}

// newForward returns a context that ends with the forward, and closes the socket then.
func newForward(ctx context.Context, asked, bound netip.AddrPort, socket io.Closer) (context.Context, *Forward) {
	forward := &Forward{Address: netip.AddrPortFrom(dialable(asked.Addr()), bound.Port())}
	ctx, forward.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return ctx, forward
}

// Dial returns a connection to a target, which lasts until it is closed or ctx ends. One that the target refuses just ends.
func (f Forwarder) Dial(ctx context.Context, target netip.AddrPort) net.Conn {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		if err := f.Carry(ctx, wholePipe{far}, target); err != nil {
			f.Log.Debug("a forwarded connection failed", "target", target, "error", err)
		}
	}()
	return near
}

// wholePipe ends both directions with either, which is all that a client of HTTP needs.
type wholePipe struct{ net.Conn }

func (p wholePipe) CloseWrite() error { return p.Close() }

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
