package dashboard

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"time"

	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
)

const (
	// Headlamp reads the token for its shared WebSocket only from this cookie, which is named after the addon's context.
	multiplexerPath, multiplexerCookie = "/wsMultiplexer", "headlamp-auth-main.0"
)

// Backend is Headlamp, and the login that its users get.
type Backend struct {
	Access func(context.Context) (Access, error)
	// Dial returns a connection into the cluster's network that ends with its context. End is called when no more are needed.
	Dial func(context.Context, netip.AddrPort) net.Conn
	End  func()
	Log  *slog.Logger
}

// Server is a dashboard that is being served.
type Server struct {
	// URL lets in whoever has it, for as long as the server runs. OneTimeURL lets in only the first who uses it.
	URL, OneTimeURL string
	// Close frees the port, and ends all connections.
	Close func()
}

// Listen takes a port of the loopback, or any for zero.
func Listen(ctx context.Context, port uint16) (net.Listener, error) {
	address := netip.AddrPortFrom(hostnet.Loopback(), port).String()
	// Each connection would pay for falling back from Multipath TCP.
	var plain net.ListenConfig
	plain.SetMultipathTCP(false)
	listener, err := plain.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, reason.PortTaken.New("The host port {address} cannot be published", "address", address).Because(err).
			WithFix("Choose another with --port, or leave that out.")
	}
	return listener, nil
}

// Serve answers on a listener that Listen has made, until Close. It outlasts ctx.
func Serve(ctx context.Context, listener net.Listener, backend Backend) *Server {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	transport := &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			return backend.Dial(ctx, netip.MustParseAddrPort(address)), nil
		},
		MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	address, _ := netip.ParseAddrPort(listener.Addr().String())
	gate := newGuard(address, backend.proxy(transport))
	server := &http.Server{
		Handler: gate, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(backend.Log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, client net.Conn) context.Context {
			// Another user may have got hold of the cookie, which a browser sends to every port of the loopback that it is led to.
			if hostnet.IsOtherUsers(client.(*net.TCPConn)) {
				return withStranger(ctx)
			}
			return ctx
		},
	}
	go func() { backend.Log.Debug("the dashboard has ended", "cause", server.Serve(listener)) }()
	return &Server{URL: gate.url(gate.key), OneTimeURL: gate.url(gate.ticket), Close: func() {
		cancel()
		_, _ = server.Close(), listener.Close()
		transport.CloseIdleConnections()
		backend.End()
	}}
}

// proxy adds the token on the way, so that no browser ever holds it.
func (b Backend) proxy(transport http.RoundTripper) http.Handler {
	fail := func(w http.ResponseWriter, r *http.Request, err error) {
		b.Log.Debug("a request for the dashboard failed", "path", r.URL.Path, "error", err)
		http.Error(w, "The dashboard does not answer. See whether the cluster runs: devk status", http.StatusBadGateway)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		access, err := b.Access(r.Context())
		if err != nil {
			fail(w, r, err)
			return
		}
		proxy := httputil.ReverseProxy{Transport: transport, ErrorHandler: fail, FlushInterval: -1,
			ErrorLog: slog.NewLogLogger(b.Log.Handler(), slog.LevelDebug),
			Rewrite: func(request *httputil.ProxyRequest) {
				out := request.Out
				out.URL.Scheme, out.URL.Host = "http", access.Address.String()
				out.Header.Set("Authorization", "Bearer "+access.Token)
				// The API server would pass cookies on to the pods that it is a proxy for.
				out.Header.Del("Cookie")
				if out.URL.EscapedPath() == multiplexerPath {
					out.AddCookie(&http.Cookie{Name: multiplexerCookie, Value: access.Token})
				}
			},
		}
		proxy.ServeHTTP(w, r)
	})
}
