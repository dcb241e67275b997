package byname

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"devk/pkg/internal/workload/services"
)

// proxy passes requests on to backends, over connections that it keeps open.
type proxy struct {
	through services.Forwarder
	log     *slog.Logger
	buffers bufferPool

	mu         sync.Mutex
	transports map[way]*http.Transport
}

// way is what the requests on one connection have in common. Only TLS needs a name, by which a controller picks its settings.
type way struct {
	backend
	serverName string
}

func (p *proxy) pass(w http.ResponseWriter, r *http.Request, to backend) {
	// gRPC needs HTTP/2 all the way, and a WebSocket cannot have it.
	grpc := r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") &&
		!strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc-web")
	to.http2 = (to.http2 || grpc) && r.Header.Get("Upgrade") == ""
	by, scheme := way{backend: to}, "http"
	if to.tls {
		by.serverName, scheme = hostOf(r.Host), "https"
	}
	// What has no length is passed on at once. A failure of gRPC is headers alone, which must go out together with their end.
	flushInterval := 10 * time.Millisecond
	if grpc {
		flushInterval = 0
	}
	// An app may answer while it still reads the request.
	_ = http.NewResponseController(w).EnableFullDuplex()
	(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = scheme, to.address.String()
			// The proxy would drop the parameters that Go cannot parse, and it decides nothing by them.
			request.Out.URL.RawQuery = request.In.URL.RawQuery
			request.SetXForwarded()
		},
		Transport: p.transport(by), BufferPool: &p.buffers, FlushInterval: flushInterval,
		ErrorLog: slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			http.Error(w, fmt.Sprintf("devk: nothing in the cluster answers for %s at %s://%s (%v).\n"+
				"A Service needs a ready pod. An Ingress or a route needs a controller, such as that of: devk addons enable ingress",
				hostOf(r.Host), scheme, to.address, err), http.StatusBadGateway)
		},
	}).ServeHTTP(w, r)
}

func (p *proxy) transport(by way) *http.Transport {
	p.mu.Lock()
	defer p.mu.Unlock()
	if kept := p.transports[by]; kept != nil {
		return kept
	}
	var protocols http.Protocols
	protocols.SetHTTP1(!by.http2)
	protocols.SetHTTP2(by.http2)
	protocols.SetUnencryptedHTTP2(by.http2)
	made := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return p.through.Dial(context.WithoutCancel(ctx), by.address), nil
		},
		// The connection ends inside the user's own cluster, whose apps have certificates that they signed themselves.
		TLSClientConfig: &tls.Config{ServerName: by.serverName, InsecureSkipVerify: true},
		Protocols:       &protocols, DisableCompression: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second,
	}
	if p.transports == nil {
		p.transports = map[way]*http.Transport{}
	}
	p.transports[by] = made
	return made
}

// forget drops the connections that carry no request, whose backends may be gone.
func (p *proxy) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, transport := range p.transports {
		transport.CloseIdleConnections()
	}
	p.transports = nil
}

// bufferPool spares each request an allocation of 32 KiB.
type bufferPool struct{ pool sync.Pool }

const bufferSize = 32 << 10

func (b *bufferPool) Get() []byte {
	if buffer, reused := b.pool.Get().(*[bufferSize]byte); reused {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
