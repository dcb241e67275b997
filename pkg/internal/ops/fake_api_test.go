package ops

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/node/snapshot"
)

// attemptKey marks a connection with the attempt that opened it.
type attemptKey struct{}

// serveAPI starts an API server that keeps Nodes and addons' objects, and lists the fake nodes' volumes.
// All else that is asked for is ready.
func (w *world) serveAPI(t *testing.T) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		status, answer := http.StatusInternalServerError, ""
		if err := w.call(func() error {
			// A request that was under way when its command ended must not land in the next one.
			if request.Context().Value(attemptKey{}) == w.attempts {
				status, answer = w.answer(request, string(body))
			}
			return nil
		}); err != nil {
			status = http.StatusInternalServerError
		}
		out.Header().Set("Content-Type", "application/json")
		out.WriteHeader(status)
		_, _ = io.WriteString(out, answer)
	}))
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		w.mu.Lock()
		defer w.mu.Unlock()
		return context.WithValue(ctx, attemptKey{}, w.attempts)
	}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	// Handshakes are a third of these tests' work, so each CA signs only one certificate.
	var byCA sync.Map
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		keys, err := pki.Load(w.env.Profiles.Dir(name))
		if err != nil {
			return nil, err
		}
		config, _ := byCA.LoadOrStore(keys.CA, sync.OnceValues(func() (*tls.Config, error) { return servingConfig(keys.CA) }))
		return config.(func() (*tls.Config, error))()
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	w.server = server
	return server.Listener.Addr().String()
}

func servingConfig(authority pki.Pair) (*tls.Config, error) {
	ca, err := tls.X509KeyPair([]byte(authority.Cert), []byte(authority.Key))
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, ca.Leaf.PublicKey, ca.PrivateKey)
	return &tls.Config{
		Certificates:     []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: ca.PrivateKey}},
		CurvePreferences: []tls.CurveID{tls.X25519},
	}, err
}

func (w *world) answer(request *http.Request, body string) (int, string) {
	path, query := request.URL.Path, request.URL.Query()
	node, isNode := strings.CutPrefix(path, kube.Nodes+"/")
	switch {
	case query.Has("watch"):
		return http.StatusOK, w.readyEvents(strings.TrimPrefix(query.Get("fieldSelector"), "metadata.name="))
	case path == "/api/v1/persistentvolumes":
		return http.StatusOK, w.volumes()
	case path == kube.Nodes:
		var created corev1.Node
		if json.Unmarshal([]byte(body), &created) != nil {
			return http.StatusBadRequest, ""
		}
		w.Nodes[created.Name] = created
		w.changes = append(w.changes, "POST "+created.Name)
	case isNode && !strings.Contains(node, "/"):
		return w.answerForNode(request.Method, node, body)
	case strings.Contains(path, "/validatingwebhookconfigurations/"):
		return http.StatusNotFound, ""
	case path == "/api/v1":
		return http.StatusOK, `{"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`
	case strings.Contains(path, "/configmaps/devk-addon-"), strings.HasPrefix(path, notes):
		return w.answerForConfigMap(request.Method, path, body)
	}
	return http.StatusOK, "{}"
}

// notes begins the paths of the objects that the tests' folder addons have.
const notes = "/api/v1/namespaces/default/configmaps/note-"

func (w *world) answerForConfigMap(method, path, body string) (int, string) {
	stored, exists := w.ConfigMaps[path]
	switch {
	case method == http.MethodPatch:
		stored, w.ConfigMaps[path] = body, body
	case !exists:
		return http.StatusNotFound, ""
	case method == http.MethodDelete:
		delete(w.ConfigMaps, path)
		w.deleted = append(w.deleted, path)
	}
	return http.StatusOK, stored
}

func (w *world) answerForNode(method, name, body string) (int, string) {
	node, exists := w.Nodes[name]
	switch {
	case !exists:
		return http.StatusNotFound, ""
	case method == http.MethodDelete:
		delete(w.Nodes, name)
		w.changes = append(w.changes, method+" "+name)
	case method == http.MethodPatch:
		node.Spec.Unschedulable = strings.Contains(body, `"unschedulable":true`)
		w.Nodes[name] = node
		w.changes = append(w.changes, method+" "+name)
	}
	text, _ := json.Marshal(node)
	return http.StatusOK, string(text)
}

// readyEvents has two, since a lease counts as held once it is seen to be renewed.
func (w *world) readyEvents(object string) (events string) {
	version := newVersion
	if disk := w.Disks[object]; disk == nil || disk.Minor == "" {
		version, _, _ = strings.Cut(w.driver.State().Machines[object].Kit, "-")
	}
	for i := range 2 {
		events += fmt.Sprintf(`{"type": "ADDED", "object": {"spec": {"renewTime": "%d"}, "status": {"observedGeneration": 1,
			"conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kubeletVersion": %q}}}}`, i, version)
	}
	return events
}

func (w *world) volumes() string {
	var items []string
	for machine, disk := range w.Disks {
		if disk.Data != "" {
			items = append(items, fmt.Sprintf(`{"metadata": {"name": %q}, "spec": {"hostPath": {"path": %q},
				"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchFields": [{"operator": "In", "values": [%[1]q]}]}]}}}}`,
				machine, snapshot.Volumes+"/claim"))
		}
	}
	return `{"items": [` + strings.Join(items, ",") + `]}`
}
