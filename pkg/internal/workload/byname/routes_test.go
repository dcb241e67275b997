package byname

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"
)

func parse[T any](t *testing.T, text string) (all []T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestWhereNamesLead(t *testing.T) {
	routes := Cluster{Name: "kind-a.b", Node: netip.MustParseAddr("192.0.2.2")}.routes(objects{
		services: parse[corev1.Service](t, `
- {metadata: {name: web, namespace: shop}, spec: {clusterIP: 10.0.0.1, ports: [
    {name: metrics, port: 9090, protocol: TCP}, {name: http, port: 8080, protocol: TCP}, {port: 443, protocol: TCP}]}}
- {metadata: {name: headless, namespace: shop}, spec: {clusterIP: None, ports: [{port: 80, protocol: TCP}]}}
- {metadata: {name: headlamp, namespace: kube-system}, spec: {clusterIP: 10.0.0.2, ports: [{port: 80, protocol: TCP}]}}
- {metadata: {name: kubernetes, namespace: default}, spec: {clusterIP: 10.0.0.3, ports: [{port: 443, protocol: TCP}]}}`),
		ingresses: parse[networkingv1.Ingress](t, `
- {metadata: {name: a, namespace: shop}, spec: {rules: [{host: a.localhost}, {host: a.example}, {}, {host: "*.b.localhost"}]}}
- {metadata: {name: own, namespace: shop}, spec: {rules: [{host: own.localhost}]},
   status: {loadBalancer: {ingress: [{ip: 127.0.0.1}, {ip: 192.0.2.200}]}}}
- {metadata: {name: private, namespace: kube-system}, spec: {rules: [{host: private.localhost}, {host: private.b.localhost}]}}`),
		gateways: parse[gateway](t, `
- {metadata: {name: main, namespace: edge}, spec: {listeners: [{name: tls, protocol: HTTPS, port: 443, hostname: "*.secure.localhost"},
    {name: web, protocol: HTTP, port: 80}, {name: raw, protocol: TCP, port: 5432}]}}`),
		routes: parse[gatewayRoute](t, `
- {metadata: {namespace: shop}, spec: {hostnames: [r.localhost, r.secure.localhost], parentRefs: [{name: main, namespace: edge}]}}
- {metadata: {namespace: edge}, spec: {parentRefs: [{name: main, sectionName: tls}]}}
- {metadata: {namespace: shop}, spec: {hostnames: [orphan.localhost], parentRefs: [{name: main}]}}
- {metadata: {namespace: edge}, spec: {hostnames: [through.localhost], parentRefs: [{name: main}],
    rules: [{backendRefs: [{name: headlamp, namespace: kube-system}]}]}}`),
	})
	for host, want := range map[string]string{
		"web.shop.kind-a.b.localhost":             "10.0.0.1:8080 10.0.0.1:8080",
		"metrics.web.shop.kind-a.b.localhost":     "10.0.0.1:9090 10.0.0.1:9090",
		"443.web.shop.kind-a.b.localhost":         "10.0.0.1:443+tls 10.0.0.1:443+tls",
		"a.localhost":                             "192.0.2.2:80 192.0.2.2:443+tls",
		"x.y.b.localhost":                         "192.0.2.2:80 192.0.2.2:443+tls",
		"own.localhost":                           "192.0.2.200:80 192.0.2.200:443+tls",
		"r.localhost":                             "192.0.2.2:80 192.0.2.2:80",
		"r.secure.localhost":                      "192.0.2.2:80 192.0.2.2:443+tls",
		"other.secure.localhost":                  "192.0.2.2:443+tls 192.0.2.2:443+tls",
		"headlamp.kube-system.kind-a.b.localhost": "",
		"b.localhost":                             "", "a.example": "", "": "", "private.localhost": "",
		"orphan.localhost": "", "through.localhost": "", "private.b.localhost": "",
	} {
		got := ""
		if route, found := routes.find(host); found {
			spell := func(to backend) string { return to.address.String() + map[bool]string{true: "+tls"}[to.tls] }
			got = spell(route.forHTTP) + " " + spell(route.forHTTPS)
		}
		if got != want {
			t.Errorf("%q leads to %q, want %q", host, got, want)
		}
	}
	var shown []string
	for _, route := range routes.Shown() {
		if route.Kind == ServiceKind {
			shown = append(shown, strings.TrimSuffix(route.Host, routes.suffix))
		}
	}
	if got := fmt.Sprint(shown); got != "[metrics.web.shop web.shop 443.web.shop]" {
		t.Errorf("the Services are shown as %s", got)
	}
}

func TestOriginsAreSpelledAsBrowsersDo(t *testing.T) {
	for typed, want := range map[string]string{
		"http://localhost:3000/": "http://localhost:3000", "HTTPS://App.example:443": "https://app.example",
		"http://[::1]:80": "http://[::1]",
		"localhost:3000":  "", "*": "", "http://*.example": "", "http://a/b": "", "http://u@a": "", "ftp://a": "", "null": "",
	} {
		if got, valid := ParseOrigin(typed); valid != (want != "") || valid && got != want {
			t.Errorf("%q: got %q, %t", typed, got, valid)
		}
	}
	random, pieces := rand.New(rand.NewPCG(3, 4)), strings.Fields("http:// https:// a B . : 80 443 / ? # @ [::1] % *")
	for range 5000 {
		typed := pieces[random.IntN(2)]
		for range random.IntN(5) {
			typed += pieces[random.IntN(len(pieces))]
		}
		if origin, valid := ParseOrigin(typed); valid && (strings.ContainsAny(origin, "?#@*B") || strings.Count(origin, "/") != 2) {
			t.Errorf("%q gave %q", typed, origin)
		}
	}
}
