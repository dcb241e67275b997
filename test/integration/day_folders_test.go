//go:build integration

package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func configMap(namespace, name string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: " + namespace + ", name: " + name + "}}\n"
}

func testObjectsThatMove(u user) {
	t, first, second := u.t, u.t.TempDir(), u.t.TempDir()
	writeFile(t, filepath.Join(first, "stays.yaml"), configMap("default", "first"))
	writeFile(t, filepath.Join(second, "stays.yaml"), configMap("default", "second"))
	writeFile(t, filepath.Join(first, "home.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: moving}}")
	writeFile(t, filepath.Join(first, "note.yaml"), configMap("moving", "note"))
	move := func(name, from, to string) { must(0, os.Rename(filepath.Join(from, name), filepath.Join(to, name)))(t) }
	uid := func() string {
		return u.kubectl("get", "configmap/note", "--namespace=moving", "--output=jsonpath={.metadata.uid}")
	}
	u.devk("addons", "enable", first, second)
	before := uid()

	move("note.yaml", first, second)
	u.devk("start")
	wantEqual(t, "the object after a start", uid(), before)
	move("note.yaml", second, first)
	u.devk("addons", "enable", second)
	wantEqual(t, "the object after only its old addon was enabled", uid(), before)

	// The namespace holds a user's data, which is at no risk, so nobody is asked.
	u.kubectl("create", "secret", "generic", "mine", "--namespace=moving")
	move("note.yaml", first, second)
	u.devk("addons", "disable", first)
	wantEqual(t, "the object after the addon with its namespace was disabled", uid(), before)
	u.devk("addons", "disable", "--delete-data", second)
	wantNotIn(t, u.kubectl("get", "namespaces,configmaps", "--output=name"), "moving", "first", "second")
}

// judge serves a webhook that labels all that it is asked about, and returns its address and its certificate.
func judge(t *testing.T) (address string, caBundle string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		_ = json.NewDecoder(r.Body).Decode(&review)
		patch := base64.StdEncoding.EncodeToString([]byte(`[{"op": "add", "path": "/metadata/labels", "value": {"judged": "yes"}}]`))
		_, _ = fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": {"uid": %q, "allowed": true, "patchType": "JSONPatch", "patch": %q}}`, review.Request.UID, patch)
	}))
	server.Listener = must(new(net.ListenConfig).Listen(t.Context(), "tcp", os.Getenv("LAB_IP")+":0"))(t)
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{DNSNames: []string{"judge.court.svc"}, NotAfter: time.Now().Add(time.Hour)}
	signed := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: key}},
		MinVersion: tls.VersionTLS12}
	server.StartTLS()
	t.Cleanup(server.Close)
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	return server.Listener.Addr().String(), base64.StdEncoding.EncodeToString(encoded)
}

// testFolderWithWebhook has the files in the worst order. The webhook's pod passes connections on to this process.
func testFolderWithWebhook(u user) {
	t, folder := u.t, u.t.TempDir()
	address, caBundle := judge(t)
	writeFile(t, filepath.Join(folder, "a.yaml"), `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: judge}
webhooks:
  - name: judge.example.test
    clientConfig: {caBundle: `+caBundle+`, service: {namespace: court, name: judge}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: court}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE, DELETE]}]
    admissionReviewVersions: [v1]
    sideEffects: None
`+configMap("court", "accused")+configMap("court", "settings")+configMap("default", "witness"))
	server := func(image string) {
		writeFile(t, filepath.Join(folder, "b.yaml"), `
{apiVersion: v1, kind: Service, metadata: {name: judge, namespace: court},
  spec: {selector: {app: judge}, ports: [{port: 443, targetPort: 8443}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: judge, namespace: court}
spec:
  selector: {matchLabels: {app: judge}}
  template:
    metadata: {labels: {app: judge}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: judge
          image: `+image+`
          envFrom: [{configMapRef: {name: settings}}]
          command: [sh, -c, "nc -ll -p 8443 -e nc `+strings.Replace(address, ":", " ", 1)+`"]
---
{apiVersion: v1, kind: Namespace, metadata: {name: court}}`)
	}
	const everything = "mutatingwebhookconfigurations,namespaces,configmaps"

	// With no image the webhook never answers, so the interruption comes while some objects are applied and some are not.
	server("devk.invalid/missing:1")
	enable := u.background("devk", "addons", "enable", folder)
	u.eventually("judge", "devk", "kubectl", "--", "get", everything, "--output=name")
	must(0, enable.Process.Signal(os.Interrupt))(t)
	if enable.Wait() == nil {
		t.Error("the addon was enabled while its webhook did not answer")
	}

	server(toolbox)
	u.devk("addons", "enable", folder)
	wantIn(t, u.kubectl("get", "configmaps", "--namespace=court", "--selector=judged=yes"), "accused")
	u.devk("addons", "disable", folder)
	wantNotIn(t, u.kubectl("get", everything, "--output=name"), "judge", "court", "witness")
}

func testChartAsAddon(u user) {
	chart := filepath.Join(u.t.TempDir(), "my chart")
	writeFile(u.t, filepath.Join(chart, "Chart.yaml"), "{apiVersion: v2, name: mine, version: 1.0.0}")
	writeFile(u.t, filepath.Join(chart, "templates", "note.yaml"),
		"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: from-{{ .Chart.Name }}\n")
	u.followAdvice("addons", "enable", chart)
	u.kubectl("get", "configmap/from-mine")
	u.devk("addons", "disable", chart+".rendered.yaml")
}
