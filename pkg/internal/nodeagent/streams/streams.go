// Package streams carries many TCP connections and UDP flows over the input and output of one command on a node.
// Both ends run this code: devk has the clients' connections, and the node agent connects to their targets.
//
// A stream begins with a line. That is "connect ADDRESS", and the connection's data follows, or "datagrams ADDRESS", and
// datagrams follow, or "stop ID".
package streams

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

const connect, datagrams, stop = "connect", "datagrams", "stop"

// Conn is a connection whose two directions end apart, as those of TCP do.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// Session is one end of the command's input and output.
type Session struct {
	mux *yamux.Session
	log *slog.Logger
	// dials is false at devk's end, so that a node can reach nothing of this computer through the session.
	dials bool

	// buffers spares each short connection its allocations of 32 KiB, and the garbage collections that they bring.
	buffers sync.Pool

	mu sync.Mutex
	// stops has a function for each stream, by its ID, that makes this end stop sending on the stream.
	stops map[uint32]context.CancelFunc
}

func newSession(pipe io.ReadWriteCloser, log *slog.Logger, onNode bool) (*Session, error) {
	config := yamux.DefaultConfig()
	config.LogOutput, config.Logger = nil, slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	// An answer may take any time after the client has ended its side.
	config.StreamCloseTimeout = 0
	config.MaxStreamWindowSize = 1 << 20
	begin := yamux.Client
	if onNode {
		begin = yamux.Server
	}
	mux, err := begin(&batchingPipe{ReadWriteCloser: pipe}, config)
	if err != nil {
		return nil, fmt.Errorf("beginning a session of streams: %w", err)
	}
	return &Session{mux: mux, log: log, dials: onNode, stops: map[uint32]context.CancelFunc{}}, nil
}

// Serve is the node's end. It returns when devk ends the session, or ctx ends.
func Serve(ctx context.Context, pipe io.ReadWriteCloser, log *slog.Logger) error {
	session, err := newSession(pipe, log, true)
	if err == nil {
		session.accept(ctx)
	}
	return err
}

// Open is devk's end. It returns once the node has answered. The session lasts until Close, or until the pipe ends.
func Open(ctx context.Context, pipe io.ReadWriteCloser, log *slog.Logger) (*Session, error) {
	session, err := newSession(pipe, log, false)
	if err != nil {
		return nil, err
	}
	go session.accept(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, session.Close)()
	if _, err := session.mux.Ping(); err != nil {
		session.Close()
		return nil, fmt.Errorf("waiting for the node agent: %w", err)
	}
	return session, nil
}

// Ended reports whether the session can carry no more connections.
func (s *Session) Ended() bool { return s.mux.IsClosed() }

// Close ends the session and all its connections.
func (s *Session) Close() { _ = s.mux.Close() }

// Carry joins a client to an address that the node reaches, until both have ended their data, or ctx ends.
// It does not wait for the node to connect, so a client's first bytes travel along with the request.
func (s *Session) Carry(ctx context.Context, client Conn, target string) error {
	return s.carry(ctx, client, connect, target)
}

// CarryDatagrams is Carry for UDP. Each read of the client must give one datagram, and each write takes one.
func (s *Session) CarryDatagrams(ctx context.Context, client net.Conn, target string) error {
	return s.carry(ctx, &framed{Conn: client}, datagrams, target)
}

func (s *Session) carry(ctx context.Context, client Conn, verb, target string) error {
	stream, err := s.mux.OpenStream()
	if err != nil {
		return fmt.Errorf("forwarding a connection to %s: %w", target, err)
	}
	sending, forget := s.track(ctx, stream)
	defer forget()
	if _, err := fmt.Fprintln(stream, verb, target); err != nil {
		return fmt.Errorf("forwarding a connection to %s: %w", target, err)
	}
	defer context.AfterFunc(ctx, func() { _, _ = client.Close(), stream.SetDeadline(time.Now()) })()
	s.join(sending, stream, stream, client)
	return nil
}

// track returns a context that ends when the other end asks this one to stop sending on a stream.
func (s *Session) track(ctx context.Context, stream *yamux.Stream) (sending context.Context, forget func()) {
	sending, cancel := context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops[stream.StreamID()] = cancel
	return sending, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.stops, stream.StreamID())
	}
}

func (s *Session) accept(ctx context.Context) {
	for {
		stream, err := s.mux.AcceptStreamWithContext(ctx)
		if err != nil {
			return
		}
		// This comes before the next stream is accepted, which may be the one that stops this one.
		sending, forget := s.track(ctx, stream)
		go func() {
			defer forget()
			defer stream.Close()
			s.answer(sending, stream)
		}()
	}
}

func (s *Session) answer(sending context.Context, stream *yamux.Stream) {
	data := bufio.NewReaderSize(stream, 256)
	line, _ := data.ReadSlice('\n')
	switch verb, argument, _ := strings.Cut(strings.TrimSpace(string(line)), " "); {
	case verb == stop:
		id, _ := strconv.ParseUint(argument, 10, 32)
		s.mu.Lock()
		defer s.mu.Unlock()
		if cancel := s.stops[uint32(id)]; cancel != nil {
			cancel()
		}
	case (verb == connect || verb == datagrams) && s.dials:
		server, err := dialTarget(sending, verb, argument)
		if err != nil {
			s.log.Warn("a forwarded connection failed", "error", err)
			_ = stream.Close()
			s.refuse(stream)
			return
		}
		defer server.Close()
		s.join(sending, stream, data, server)
	}
}

func dialTarget(ctx context.Context, verb, target string) (Conn, error) {
	// The target is next door, and setting up keep-alives would cost each connection four system calls.
	dialer := net.Dialer{Timeout: 10 * time.Second, KeepAlive: -1}
	if verb == datagrams {
		socket, err := dialer.DialContext(ctx, "udp", target)
		return &framed{Conn: socket}, err
	}
	socket, err := dialer.DialContext(ctx, "tcp", target)
	if err != nil {
		return nil, err
	}
	return socket.(*net.TCPConn), nil
}

// join passes data both ways, and each side's end by itself. To close a stream is to end only one's own data.
func (s *Session) join(sending context.Context, stream *yamux.Stream, data io.Reader, socket Conn) {
	defer context.AfterFunc(sending, func() { _ = socket.SetReadDeadline(time.Now()) })()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_ = s.copy(stream, socket)
		_ = stream.Close()
	}()
	if err := s.copy(socket, data); err != nil {
		s.refuse(stream)
	}
	if !s.Ended() {
		_ = socket.CloseWrite()
	}
	select {
	case <-sent:
	case <-s.mux.CloseChan():
	}
	// A reset keeps the peer from taking data that was cut short for the whole.
	if tcp, resets := socket.(interface{ SetLinger(int) error }); resets && s.Ended() {
		_ = tcp.SetLinger(0)
	}
}

func (s *Session) copy(to io.Writer, from io.Reader) error {
	buffer, reused := s.buffers.Get().(*[32 << 10]byte)
	if !reused {
		buffer = new([32 << 10]byte)
	}
	defer s.buffers.Put(buffer)
	// The wrappers hide the methods by which a socket would do the copying itself, with a buffer of its own.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer[:])
	return err
}

// refuse has the other end stop sending data that nobody takes any more, and drops what is on its way.
func (s *Session) refuse(stream *yamux.Stream) {
	if request, err := s.mux.OpenStream(); err == nil {
		_, _ = fmt.Fprintln(request, stop, stream.StreamID())
		_ = request.Close()
	}
	_, _ = io.Copy(io.Discard, stream)
}
