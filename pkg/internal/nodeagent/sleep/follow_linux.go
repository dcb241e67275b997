package sleep

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"devk/pkg/internal/nodeagent/api"
	"devk/pkg/internal/nodeagent/spec"
)

// port is where each of the other nodes' agents takes the leader's requests.
const port = 10287

// Follow has this node sleep when the leader says so. It sleeps for as long as the leader's request lasts,
// so it wakes if the leader goes away.
func Follow(ctx context.Context, client *api.Client, config spec.Config) error {
	keys, err := mutualTLS(config.API, spec.LeaderName)
	if err := errors.Join(err, hold.Release()); err != nil {
		return err
	}
	own, routes := newNode(client, config), http.NewServeMux()
	var oneAtATime sync.Mutex
	routes.HandleFunc("GET /use", func(answer http.ResponseWriter, request *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		use, err := own.use(request.Context())
		if err != nil {
			use = err.Error()
		}
		_, _ = io.WriteString(answer, use)
	})
	routes.HandleFunc("POST /sleep", func(answer http.ResponseWriter, request *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		wokenBy, err := own.sleep(request.Context(), func() {
			_, _ = io.WriteString(answer, asleepLine)
			_ = http.NewResponseController(answer).Flush()
		})
		if err != nil {
			wokenBy = err.Error()
		}
		_, _ = io.WriteString(answer, wokenBy)
	})
	server := &http.Server{
		Addr: netip.AddrPortFrom(config.Address, port).String(), Handler: routes, TLSConfig: keys, ReadHeaderTimeout: 10 * time.Second,
		ErrorLog: slog.NewLogLogger(client.Log.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err = server.ListenAndServeTLS("", "")
	// The node has to be awake before the job ends.
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	return err
}

const asleepLine = "asleep\n"

// mutualTLS admits a peer whose certificate is the cluster's, and has a name that begins with peer.
func mutualTLS(own spec.API, peer string) (*tls.Config, error) {
	pair, err := tls.X509KeyPair([]byte(own.Cert), []byte(own.Key))
	if err != nil {
		return nil, fmt.Errorf("reading the agent's keys: %w", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(own.CA))
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS13, ClientAuth: tls.RequireAnyClientCert,
		InsecureSkipVerify: true, //nolint:gosec // The agents have clients' certificates, which name no host. They are checked below.
		VerifyConnection: func(state tls.ConnectionState) error {
			theirs := state.PeerCertificates[0]
			if !strings.HasPrefix(theirs.Subject.CommonName, peer) {
				return fmt.Errorf("%q is not the agent that was expected", theirs.Subject.CommonName)
			}
			_, err := theirs.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
			return err
		},
	}, nil
}

// follower is another node, as the leader reaches it.
type follower struct {
	client *http.Client
	name   string
	// addresses is empty for a Node that is not devk's.
	addresses []netip.Addr
}

func newFollowers(config spec.Config) (func(name string) sleeper, error) {
	keys, err := mutualTLS(config.API, spec.AgentPrefix)
	client := &http.Client{Transport: &http.Transport{
		TLSClientConfig: keys, TLSHandshakeTimeout: 5 * time.Second, DialContext: (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
	}}
	return func(name string) sleeper { return follower{client, name, config.Sleep.Nodes[name]} }, err
}

func (f follower) use(ctx context.Context) (string, error) {
	return f.ask(ctx, http.MethodGet, "/use", func() {})
}

func (f follower) sleep(ctx context.Context, asleep func()) (string, error) {
	return f.ask(ctx, http.MethodPost, "/sleep", asleep)
}

func (f follower) ask(ctx context.Context, method, path string, asleep func()) (string, error) {
	if len(f.addresses) == 0 {
		return "", fmt.Errorf("the node %s has no agent", f.name)
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://"+netip.AddrPortFrom(f.addresses[0], port).String()+path, nil)
	if err != nil {
		return "", err
	}
	response, err := f.client.Do(request)
	if err != nil {
		return "", fmt.Errorf("asking the node %s: %w", f.name, err)
	}
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	if start, _ := body.Peek(len(asleepLine)); string(start) == asleepLine {
		asleep()
	}
	answer, err := io.ReadAll(body)
	return strings.TrimPrefix(string(answer), asleepLine), err
}
