package byname

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"devk/pkg/internal/network/hostnet"
)

// peeked is a connection whose first bytes have been looked at.
type peeked struct {
	net.Conn
	data *bufio.Reader
	tcp  *net.TCPConn
}

func peek(client *net.TCPConn) *peeked {
	return &peeked{Conn: client, data: bufio.NewReader(client), tcp: client}
}

func (p *peeked) Read(into []byte) (int, error) { return p.data.Read(into) }
func (p *peeked) CloseWrite() error             { return p.tcp.CloseWrite() }

// opening waits for the client's first bytes. It is empty if the client has ended without any.
func (p *peeked) opening() []byte {
	_, _ = p.data.Peek(1)
	first, _ := p.data.Peek(p.data.Buffered())
	return first
}

// isWebRequest reports whether a client's first bytes may be a browser's. A page can send only the methods GET, HEAD and POST
// without asking with OPTIONS first, but any method under a name of its own that it has pointed at the loopback.
func isWebRequest(first []byte) bool {
	line, _, whole := bytes.Cut(first, []byte("\n"))
	if whole {
		return bytes.Contains(line, []byte(" HTTP/1."))
	}
	// The end of a long request line is yet to come.
	method, _, found := bytes.Cut(line, []byte(" /"))
	return found && len(method) > 0 && !slices.ContainsFunc(method, func(b byte) bool { return b <= ' ' || b > '~' })
}

// greetingPatience is how long a client gets to speak first. The clients of MySQL, SMTP and others wait for the server.
const greetingPatience = 50 * time.Millisecond

// servePlain leads any protocol to one port of a Service. HTTP takes the same way as by name, so that the same guards hold.
func (s *Server) servePlain(ctx context.Context, socket *net.TCPConn, target netip.AddrPort) {
	client, isWeb := peek(socket), make(chan bool, 1)
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	go func() { isWeb <- isWebRequest(client.opening()) }()
	select {
	case web := <-isWeb:
		if web {
			s.requests.Give(client)
			return
		}
		defer client.Close()
		s.carry(ctx, client, target)
	case <-time.After(greetingPatience):
		s.serveSilent(ctx, client, isWeb, target)
	}
}

// serveSilent lets the server speak first. A browser also connects ahead of time, so the client's bytes wait until they are judged.
func (s *Server) serveSilent(ctx context.Context, client *peeked, isWeb <-chan bool, target netip.AddrPort) {
	server, greeted := s.Forwarder.Dial(ctx, target), make(chan struct{})
	go func() {
		defer close(greeted)
		// Only a server that has ended gives no error, and the client has to learn of that.
		if _, err := io.Copy(client, server); err == nil {
			_ = client.CloseWrite()
		}
	}()
	web := <-isWeb
	if !web {
		_, _ = io.Copy(server, client)
	}
	_ = server.Close()
	if <-greeted; web {
		s.requests.Give(client)
	} else {
		_ = client.Close()
	}
}

func (s *Server) carry(ctx context.Context, client *peeked, target netip.AddrPort) {
	if err := s.Forwarder.Carry(ctx, client, target); err != nil {
		s.Forwarder.Log.Debug("a forwarded connection failed", "target", target, "error", err)
	}
}

// ownUser wraps what serves a port, so that it serves no other user of this computer.
func ownUser(serve func(context.Context, *net.TCPConn)) func(context.Context, *net.TCPConn) {
	return func(ctx context.Context, client *net.TCPConn) {
		if hostnet.IsOtherUsers(client) {
			_ = client.Close()
			return
		}
		serve(ctx, client)
	}
}
