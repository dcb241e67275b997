//go:build integration

package integration

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

const gatewayAndRoute = `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: front}
spec:
  gatewayClassName: traefik
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: front}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: front}]
  hostnames: [routed.test]
  rules: [{backendRefs: [{name: web, port: 80}]}]
`

// TestWaysIn shares one cluster between the addons that lead into it.
func TestWaysIn(t *testing.T) {
	u := newUser(t)
	u.devk("start", "--driver=docker", "--addons=gateway,ingress")
	u.loadToolbox()
	u.deployWeb()
	u.kubectl("create", "ingress", "web", "--rule=ingress.test/*=web:80")
	t.Run("ingress-dns", func(t *testing.T) { testIngressDNS(u.in(t)) })
	t.Run("dashboard", func(t *testing.T) { testDashboardGuard(u.in(t)) })
	t.Run("gateway", func(t *testing.T) { testGateway(u.in(t)) })
}

func testIngressDNS(u user) {
	u.devk("addons", "enable", "ingress-dns")
	address := u.devk("ip")
	for _, protocol := range []string{"udp", "tcp"} {
		resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, protocol, address+":53")
		}}
		wantEqual(u.t, protocol, fmt.Sprint(must(resolver.LookupHost(u.t.Context(), "ingress.test."))(u.t)), "["+address+"]")
		_, err := resolver.LookupHost(u.t.Context(), "other.test.")
		wantIn(u.t, fmt.Sprint(err), "no such host")
	}
	u.devk("addons", "disable", "ingress-dns")
	u.eventually("gone", "devk", "ssh", "--", "ss -Hlun src "+address+":53 | grep . || echo gone")
}

func testGateway(u user) {
	t, address, dir := u.t, u.devk("ip"), u.t.TempDir()
	certificate, key := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	u.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=routed.test",
		"-addext", "subjectAltName=DNS:routed.test", "-out", certificate, "-keyout", key)
	u.kubectl("create", "secret", "tls", "front", "--cert="+certificate, "--key="+key)
	u.typing(gatewayAndRoute).kubectl("apply", "--filename=-")
	awaitRoute := func() {
		u.awaitPage(webPage, "http://"+address, "-HHost: routed.test")
		u.awaitPage(webPage, "https://routed.test", "--cacert", certificate, "--resolve", "routed.test:443:"+address)
	}
	awaitIngress := func() { u.awaitPage(webPage, "http://"+address, "-HHost: ingress.test") }
	traefikFlags := func() string {
		return u.kubectl("get", "deployment/traefik", "--namespace=traefik", "--output=jsonpath={..command}")
	}
	awaitRoute()
	awaitIngress()
	u.eventually(address, "devk", "kubectl", "--", "get", "gateway/front")

	// The user's routes would go with their definitions.
	asked := u.try("devk", "addons", "disable", "gateway")
	wantIn(t, asked.stderr, "front", "--delete-data")
	awaitRoute()

	u.devk("addons", "disable", "ingress")
	wantNotIn(t, traefikFlags(), "kubernetesingress")
	awaitRoute()
	u.devk("addons", "enable", "ingress")
	u.devk("addons", "disable", "gateway", "--delete-data")
	wantNotIn(t, traefikFlags()+u.kubectl("get", "crds"), "gateway")
	awaitIngress()

	// A definition that somebody else has installed is neither replaced nor removed.
	const theirs = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: listenersets.gateway.networking.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: gateway.networking.k8s.io, scope: Namespaced, names: {kind: ListenerSet, plural: listenersets},
    versions: [{name: VERSION, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	u.typing(strings.Replace(theirs, "VERSION", "v1alpha1", 1)).kubectl("create", "--filename=-")
	u.refused([]string{"addons", "enable", "gateway"}, 110, "listenersets.gateway.networking.k8s.io", "too old")
	u.kubectl("delete", "crds", "--all")
	u.typing(strings.Replace(theirs, "VERSION", "v1", 1)).kubectl("create", "--filename=-")
	u.devk("addons", "enable", "gateway")
	u.devk("addons", "disable", "ingress", "gateway")
	wantEqual(t, "what is left", u.kubectl("get", "crds", "--output=jsonpath={.items[*].metadata.annotations}"),
		`{"api-approved.kubernetes.io":"unapproved"}`)
	wantNotIn(t, u.kubectl("get", "namespaces"), "traefik")
}
