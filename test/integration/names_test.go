//go:build integration

package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// urlsOf returns what `service list` has for a Service of the default namespace, or for KIND/NAME.
func (u user) urlsOf(name string) []string {
	u.t.Helper()
	var all []struct {
		Name string
		URLs []string
	}
	must(0, json.Unmarshal([]byte(u.devk("service", "list", "--namespace=default", "--output=json")), &all))(u.t)
	for _, entry := range all {
		if entry.Name == name {
			return entry.URLs
		}
	}
	return nil
}

// browser returns a function that opens a URL in Chromium, and gives the page as it is once its scripts have run.
// The browser trusts the tunnel's authority in the way that the manual describes.
func (u user) browser() func(url string) string {
	home := u.t.TempDir()
	database := filepath.Join(home, ".pki", "nssdb")
	must(0, os.MkdirAll(database, 0o700))(u.t)
	u.run("certutil", "-d", "sql:"+database, "-N", "--empty-password")
	u.run("certutil", "-d", "sql:"+database, "-A", "-t", "C,,", "-n", "devk", "-i", u.devk("tunnel", "ca"))
	return func(url string) string {
		u.t.Helper()
		return u.with("HOME="+home).run("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
			"--disable-component-update", "--no-first-run", "--dump-dom", url)
	}
}

func secure(url string) string { return strings.Replace(url, "http:", "https:", 1) }

func (u user) statusOf(url string, flags ...string) string {
	u.t.Helper()
	return u.try(slices.Concat([]string{"curl", "--silent", "--max-time", "5", "--output", os.DevNull, "--write-out", "%{http_code}", url},
		flags)...).stdout
}

// wantInBrowser needs the app of deployWeb and a tunnel. It returns the app's two URLs.
func (u user) wantInBrowser() (named, plain string) {
	urls := u.urlsOf("web")
	named, plain = urls[len(urls)-2], urls[len(urls)-1]
	wantIn(u.t, named, "http://web.default.devk.localhost:")
	u.awaitPage(webPage, named)
	open := u.browser()
	wantIn(u.t, open(named), webPage)
	wantIn(u.t, open(secure(named)), webPage)
	return named, plain
}

func testNames(u user) {
	t := u.t
	wantNotIn(t, u.devk("service", "list"), "localhost")
	u.refused([]string{"tunnel", "--detach", "--allow-origin=*"}, 14, "not the address of a site")
	u.devk("tunnel", "--detach")
	named, plain := u.wantInBrowser()
	port := named[strings.LastIndex(named, ":"):]
	u.awaitPage(webPage, plain)

	u.kubectl("create", "ingress", "shop", "--rule=shop.localhost/*=web:80")
	u.kubectl("create", "ingress", "old", "--class=nginx", "--rule=old.localhost/*=web:80")
	wantEqual(t, "the Ingress in the list", fmt.Sprint(u.urlsOf("ingress/shop")), "[http://shop.localhost"+port+"]")
	for _, url := range []string{"http://shop.localhost" + port, "http://old.localhost" + port} {
		u.awaitPage(webPage, url)
		u.awaitPage(webPage, secure(url), "--cacert", u.devk("tunnel", "ca"))
	}

	// Gateway API comes to the cluster while the tunnel is on.
	u.devk("addons", "enable", "gateway")
	u.apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: front},
  spec: {gatewayClassName: traefik, listeners: [{name: http, protocol: HTTP, port: 80}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web},
  spec: {parentRefs: [{name: front}], hostnames: ["*.routed.localhost"], rules: [{backendRefs: [{name: web, port: 80}]}]}}`)
	u.awaitPage(webPage, "http://a.routed.localhost"+port)
	u.awaitPage(webPage, "https://b.routed.localhost"+port, "--cacert", u.devk("tunnel", "ca"))

	wantEqual(t, "a name of kube-system", u.statusOf("http://metrics.kube-dns.kube-system.devk.localhost"+port), "404")
	wantEqual(t, "another host's name", u.statusOf(named, "--header", "Host: site.example"), "421")
	for _, url := range []string{named, plain} {
		got := u.try("setpriv", "--reuid=65534", "curl", "--silent", "--max-time", "5", url)
		wantEqual(t, "what another user gets", got.stdout+got.stderr, "")
	}
	testPageOfAnotherSite(u, named)

	u.apply(`{apiVersion: v1, kind: Service, metadata: {name: dns, namespace: kube-system},
  spec: {type: LoadBalancer, selector: {k8s-app: kube-dns}, ports: [{port: 18053, targetPort: 53, protocol: UDP}]}}`)
	u.eventually("10.96.0.1", "busybox", "nslookup", "-type=a", "kubernetes.default.svc.cluster.local", "127.0.0.1:18053")

	u.devk("tunnel", "--stop")
	wantEqual(t, "answers once the tunnel is off", u.statusOf(named)+u.statusOf(plain), "000000")
	wantNotIn(t, u.kubectl("get", "service/dns", "--namespace=kube-system"), "127.0.0.1")
	_, interrupt := u.hold("Ctrl-C", "tunnel")
	u.awaitPage(webPage, named)
	u.awaitPage(webPage, plain)
	u.refused([]string{"tunnel", "--detach"}, 71, "runs this cluster's tunnel")
	interrupt()
}

// testPageOfAnotherSite has a page load a script from the app, which a browser does only if the answer is a success.
func testPageOfAnotherSite(u user, app string) {
	u.kubectl("exec", "deployment/web", "--", "sh", "-c", "echo 'document.body.innerText = \"app\" + \"ran\"' >/tmp/app.js")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<html><body><script src="`+app+`/app.js" onerror="document.body.innerText = 'app' + 'refused'"></script>`)
	}))
	defer site.Close()
	open := u.browser()
	wantIn(u.t, open(site.URL), "apprefused")
	u.devk("tunnel", "--detach", "--allow-origin="+site.URL)
	wantIn(u.t, open(site.URL), "appran")
}

// wantNamesWithNoRoute needs the app of deployWeb, on nodes that this computer has no route to.
func (u user) wantNamesWithNoRoute() {
	wantEqual(u.t, "the answer at the node's own address", u.statusOf("http://"+u.devk("ip")+":30080", "--max-time", "1"), "000")
	u.devk("tunnel", "--detach")
	u.wantInBrowser()
}
