package hostnet

import (
	"net"
	"sync"
)

// Handover is a listener for connections that have been accepted, and looked at, already.
type Handover struct {
	waiting chan net.Conn
	closed  chan struct{}
	close   func()
}

// NewHandover returns one that is open.
func NewHandover() *Handover {
	closed := make(chan struct{})
	return &Handover{waiting: make(chan net.Conn), closed: closed, close: sync.OnceFunc(func() { close(closed) })}
}

// Give returns once Accept has the connection. If the listener is closed, it closes the connection.
func (h *Handover) Give(client net.Conn) {
	select {
	case h.waiting <- client:
	case <-h.closed:
		_ = client.Close()
	}
}

// Accept implements net.Listener.
func (h *Handover) Accept() (net.Conn, error) {
	select {
	case client := <-h.waiting:
		return client, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (h *Handover) Close() error {
	h.close()
	return nil
}

// Addr implements net.Listener. There is no address of its own.
func (h *Handover) Addr() net.Addr { return new(net.TCPAddr) }
