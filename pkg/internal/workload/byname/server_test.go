package byname

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"
	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/nodeagent/streams"
	"devk/pkg/internal/workload/services"
)

const appName = "app.default.test.localhost"

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// serveApp gives a server on the loopback the name appName, and reaches it through both ends of the node agent's streams.
func serveApp(t *testing.T, app net.Addr) *Server {
	log := slog.New(slog.DiscardHandler)
	near, far := net.Pipe()
	go func() { _ = streams.Serve(t.Context(), far, log) }()
	session := must(streams.Open(t.Context(), near, log))(t)
	server := &Server{
		Cluster:   Cluster{Name: "test"},
		Settings:  Settings{Port: hostnet.FreePort(t.Context(), hostnet.Loopback(), 0), Origins: []string{"http://localhost:3000"}},
		Authority: must(pki.OpenLocalAuthority(t.Context(), t.TempDir(), time.Now()))(t),
		Save:      func(Settings) error { return nil },
		Forwarder: services.Forwarder{Log: log, Carry: func(ctx context.Context, client streams.Conn, target netip.AddrPort) error {
			return session.Carry(ctx, client, target.String())
		}},
	}
	service := fmt.Sprintf(
		"- {metadata: {name: app, namespace: default}, spec: {clusterIP: 127.0.0.1, ports: [{port: %d, protocol: TCP}]}}",
		app.(*net.TCPAddr).Port)
	stop := must(server.start(t.Context(), server.Cluster.routes(objects{services: parse[corev1.Service](t, service)})))(t)
	t.Cleanup(func() { stop(); session.Close() })
	return server
}

func serveWeb(t *testing.T, handler http.Handler) *Server {
	app := httptest.NewUnstartedServer(handler)
	app.Config.Protocols = new(http.Protocols)
	app.Config.Protocols.SetHTTP1(true)
	app.Config.Protocols.SetUnencryptedHTTP2(true)
	app.Start()
	t.Cleanup(app.Close)
	return serveApp(t, app.Listener.Addr())
}

func (s *Server) plainAddress() string {
	for _, port := range s.Settings.Plain {
		return fmt.Sprint("127.0.0.1:", port)
	}
	return ""
}

// clientOf resolves every name to the loopback, and trusts only the server's authority.
func clientOf(t *testing.T, server *Server, http2 bool) *http.Transport {
	roots, protocols := x509.NewCertPool(), new(http.Protocols)
	roots.AppendCertsFromPEM(must(os.ReadFile(server.Authority.Path))(t))
	protocols.SetHTTP1(!http2)
	protocols.SetHTTP2(http2)
	protocols.SetUnencryptedHTTP2(http2)
	return &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, Protocols: protocols,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
		},
	}
}

func TestWhoIsServed(t *testing.T) {
	server := serveWeb(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	client, port := clientOf(t, server, false), fmt.Sprint(":", server.Settings.Port)
	const crossSite, link = "Sec-Fetch-Site=cross-site ", "Sec-Fetch-Mode=navigate Sec-Fetch-Dest=document"
	for _, address := range []string{appName + port, server.plainAddress()} {
		for request, want := range map[string]int{
			"GET":                             200,
			"POST Origin=http://" + address:   200,
			"POST Sec-Fetch-Site=same-origin": 200,
			"GET " + crossSite + link:         200,
			"POST " + crossSite + "Origin=http://localhost:3000":                 200,
			"GET " + crossSite + "Referer=https://" + appName + port + "/a":      200,
			"POST " + crossSite + link + " Origin=https://site.example":          403,
			"GET " + crossSite + "Sec-Fetch-Mode=navigate Sec-Fetch-Dest=iframe": 403,
			"GET " + crossSite + "Referer=http://site.example/":                  403,
			"GET " + crossSite:                            403,
			"GET Origin=null":                             403,
			"GET Origin=http://" + appName + ":1":         403,
			"GET Origin=http://other.localhost" + port:    403,
			"GET Host=site.example":                       421,
			"GET Host=" + appName + ".site.example":       421,
			"GET Host=missing.default.test.localhost":     404,
			"GET Host=dns.kube-system.test.localhost:123": 404,
		} {
			words := strings.Fields(request)
			asked := must(http.NewRequestWithContext(t.Context(), words[0], "http://"+address, nil))(t)
			for _, header := range words[1:] {
				if name, value, _ := strings.Cut(header, "="); name == "Host" {
					asked.Host = value
				} else {
					asked.Header.Set(name, value)
				}
			}
			answer, err := client.RoundTrip(asked)
			if err != nil {
				t.Fatal(err)
			}
			if _ = answer.Body.Close(); answer.StatusCode != want {
				t.Errorf("%s at %s: got %d, want %d", request, address, answer.StatusCode, want)
			}
		}
	}
}

// Each line is answered before the next is sent, so nothing on the way may wait for the end of the data.
// gRPC is such a stream, with trailers.
func TestStreamsBothWays(t *testing.T) {
	server := serveWeb(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); _ = control.Flush() {
			_, _ = fmt.Fprintln(w, lines.Text(), r.ProtoMajor)
		}
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	}))
	for _, scheme := range []string{"http", "https"} {
		for major, contentType := range map[int]string{1: "text/plain", 2: "application/grpc"} {
			body, send := io.Pipe()
			url := fmt.Sprint(scheme, "://", appName, ":", server.Settings.Port)
			asked := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, body))(t)
			asked.Header.Set("Content-Type", contentType)
			go func() { _, _ = io.WriteString(send, "again\n") }()
			answer, err := clientOf(t, server, major == 2).RoundTrip(asked)
			if err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewReader(answer.Body)
			for range 3 {
				if line := must(lines.ReadString('\n'))(t); line != fmt.Sprintln("again", major) {
					t.Errorf("%s %s: got %q", scheme, contentType, line)
				}
				must(io.WriteString(send, "again\n"))(t)
			}
			_ = send.Close()
			must(io.ReadAll(lines))(t)
			if _ = answer.Body.Close(); answer.Trailer.Get("Grpc-Status") != "0" {
				t.Errorf("%s %s: the trailers are %v", scheme, contentType, answer.Trailer)
			}
		}
	}
}

func TestWebSocket(t *testing.T) {
	server := serveWeb(t, websocket.Handler(func(socket *websocket.Conn) { _, _ = io.Copy(socket, socket) }))
	address := fmt.Sprint(appName, ":", server.Settings.Port)
	open := func(origin string) (*websocket.Conn, error) {
		connection := must(clientOf(t, server, false).DialContext(t.Context(), "tcp", address))(t)
		t.Cleanup(func() { _ = connection.Close() })
		return websocket.NewClient(must(websocket.NewConfig("ws://"+address, origin))(t), connection)
	}
	socket, got := must(open("http://"+address))(t), ""
	must(0, websocket.Message.Send(socket, "hello"))(t)
	if must(0, websocket.Message.Receive(socket, &got))(t); got != "hello" {
		t.Errorf("got %q", got)
	}
	if _, err := open("https://site.example"); err == nil {
		t.Error("another site's page has opened a WebSocket")
	}
}

func TestPlainPortCarriesAServerThatSpeaksFirst(t *testing.T) {
	app := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	defer app.Close()
	go func() {
		for peer, err := app.Accept(); err == nil; peer, err = app.Accept() {
			go func() {
				defer peer.Close()
				_, _ = io.WriteString(peer, "hello\n")
				if line, err := bufio.NewReader(peer).ReadString('\n'); err == nil {
					_, _ = io.WriteString(peer, "got "+line)
				}
			}()
		}
	}()
	address := serveApp(t, app.Addr()).plainAddress()
	for sent, want := range map[string]string{
		"PING\n": "got PING\n",
		// A browser may connect long before it has a request.
		"POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nOrigin: https://site.example\r\nConnection: close\r\n\r\n": "HTTP/1.1 403",
	} {
		client := must(new(net.Dialer).DialContext(t.Context(), "tcp", address))(t)
		data := bufio.NewReader(client)
		must(data.ReadString('\n'))(t)
		must(io.WriteString(client, sent))(t)
		if got := string(must(io.ReadAll(data))(t)); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %q", sent, got)
		}
		_ = client.Close()
	}
}
