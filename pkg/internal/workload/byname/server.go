package byname

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/workload/services"
)

const (
	retryPause = 500 * time.Millisecond
	// tlsHandshake is the first byte of every connection with TLS.
	tlsHandshake    = 0x16
	maxCertificates = 1000
)

// Settings are what is saved of a cluster's names, so that its URLs stay the same.
type Settings struct {
	// Port serves all names, with and without TLS.
	Port uint16 `json:"port"`
	// Origins are the other sites whose pages may send requests.
	Origins []string `json:"origins,omitempty"`
	// Plain has the port of the loopback that leads to each port of a Service.
	Plain map[string]uint16 `json:"plain,omitempty"`
}

// Server answers for the names of one cluster.
type Server struct {
	Cluster   Cluster
	Settings  Settings
	Forwarder services.Forwarder
	Authority pki.LocalAuthority
	// Save is called when the plain ports have changed.
	Save func(Settings) error

	proxy        proxy
	requests     *hostnet.Handover
	certificates certificates
	// plain is only for the goroutine that calls update. Requests see what that has published.
	plain     map[string]plainPort
	published atomic.Pointer[published]
}

type published struct {
	routes Routes
	byPort map[uint16]backend
}

// Run serves until ctx ends, and follows the cluster's objects. It calls ready once every name answers.
func (s *Server) Run(ctx context.Context, client *kube.Client, ready func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	routes, err := s.Cluster.Read(ctx, client)
	if err != nil {
		return fmt.Errorf("reading the cluster's Services and routes: %w", err)
	}
	stop, err := s.start(ctx, routes)
	if err != nil {
		return err
	}
	defer stop()
	ready()
	// Many changes at once cost one more reading.
	stale := make(chan struct{}, 1)
	changed := func() {
		select {
		case stale <- struct{}{}:
		default:
		}
	}
	go watch(ctx, client, changed)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-stale:
		}
		// While the API server is down, the apps may well be up, so the last routes stay.
		if routes, err := s.Cluster.Read(ctx, client); err == nil {
			s.update(ctx, routes)
		} else {
			time.AfterFunc(retryPause, changed)
		}
	}
}

func (s *Server) start(ctx context.Context, routes Routes) (stop func(), _ error) {
	log := s.Forwarder.Log
	s.proxy.through, s.proxy.log, s.certificates.authority = s.Forwarder, log, s.Authority
	s.requests, s.plain = hostnet.NewHandover(), map[string]plainPort{}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	// The context also ends the connections that have become WebSockets, which Close leaves alone.
	web := &http.Server{
		Handler: s, Protocols: &protocols, BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	go func() { _ = web.Serve(s.requests) }()
	var open []*services.Forward
	stop = func() {
		_, _ = web.Close(), s.requests.Close()
		for _, port := range s.plain {
			open = append(open, port.forward)
		}
		for _, forward := range open {
			forward.Close()
		}
		s.proxy.forget()
	}
	s.update(ctx, routes)
	secure := &tls.Config{GetCertificate: s.certificates.get, NextProtos: []string{"h2", "http/1.1"}}
	serve := ownUser(func(ctx context.Context, client *net.TCPConn) { s.serveNamed(ctx, client, secure) })
	// Browsers try IPv6 first, so another program must not be able to answer there. A computer may have no IPv6 at all.
	for _, address := range []netip.Addr{netip.IPv6Loopback(), hostnet.Loopback()} {
		forward, err := services.Accept(ctx, netip.AddrPortFrom(address, s.Settings.Port), serve)
		if err == nil {
			open = append(open, forward)
		} else if address.Is4() || errors.Is(err, syscall.EADDRINUSE) {
			stop()
			return nil, err
		}
	}
	return stop, nil
}

func (s *Server) update(ctx context.Context, routes Routes) {
	numbers := s.openPlainPorts(ctx, routes)
	now := &published{routes: routes, byPort: map[uint16]backend{}}
	for key, number := range numbers {
		now.byPort[number] = s.plain[key].to
	}
	s.published.Store(now)
	s.proxy.forget()
	if !maps.Equal(numbers, s.Settings.Plain) {
		s.Settings.Plain = numbers
		if err := s.Save(s.Settings); err != nil {
			s.Forwarder.Log.Warn("could not save the ports of Services", "error", err)
		}
	}
}

func (s *Server) serveNamed(ctx context.Context, socket *net.TCPConn, secure *tls.Config) {
	client := peek(socket)
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	if first := client.opening(); len(first) > 0 && first[0] == tlsHandshake {
		s.requests.Give(tls.Server(client, secure))
	} else {
		s.requests.Give(client)
	}
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	now := s.published.Load()
	if now == nil {
		http.Error(w, "devk: the tunnel is starting.", http.StatusServiceUnavailable)
		return
	}
	arrivedAt := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).AddrPort().Port()
	to, found := s.find(now, hostOf(r.Host), arrivedAt, r.TLS != nil)
	isApp := func(hostAndPort string) bool {
		_, text, _ := net.SplitHostPort(hostAndPort)
		port, err := strconv.ParseUint(text, 10, 16)
		// Browsers leave out the usual port of a scheme.
		if text == "" && slices.Contains([]uint16{80, 443}, s.Settings.Port) {
			port, err = uint64(s.Settings.Port), nil
		}
		_, known := s.find(now, hostOf(hostAndPort), uint16(port), false)
		return err == nil && known
	}
	switch {
	case !found && !isLocal(hostOf(r.Host)):
		// A page may have pointed a name of its own at the loopback.
		http.Error(w, "devk: only names that end in localhost are served. See them with: devk service list", http.StatusMisdirectedRequest)
	case fromAnotherSite(r, s.Settings.Origins, isApp):
		http.Error(w, "devk: the request is from another site's page. Allow that site with: devk tunnel --allow-origin=URL",
			http.StatusForbidden)
	case !found:
		http.Error(w, "devk: no Service or route of the cluster "+s.Cluster.Name+" has this name. See them with: devk service list",
			http.StatusNotFound)
	default:
		s.proxy.pass(w, r, to)
	}
}

// find returns where a host name leads at one of the server's ports.
func (s *Server) find(now *published, host string, port uint16, secure bool) (backend, bool) {
	if port != s.Settings.Port {
		to, isPlain := now.byPort[port]
		// The client of a plain port speaks TLS itself if the Service does.
		to.tls = false
		return to, isPlain && (host == hostnet.Loopback().String() || host == "localhost")
	}
	route, found := now.routes.find(host)
	if secure {
		return route.forHTTPS, found
	}
	return route.forHTTP, found
}

// certificates are made when a name is first asked for.
type certificates struct {
	authority pki.LocalAuthority

	mu     sync.Mutex
	byName map[string]*tls.Certificate
}

func (c *certificates) get(hello *tls.ClientHelloInfo) (_ *tls.Certificate, err error) {
	name := hostOf(hello.ServerName)
	if !isLocal(name) {
		return nil, fmt.Errorf("%q is no name under localhost", name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if kept := c.byName[name]; kept != nil && time.Until(kept.Leaf.NotAfter) > time.Hour {
		return kept, nil
	}
	if c.byName == nil || len(c.byName) >= maxCertificates {
		c.byName = map[string]*tls.Certificate{}
	}
	c.byName[name], err = c.authority.Issue(name, time.Now())
	return c.byName[name], err
}
