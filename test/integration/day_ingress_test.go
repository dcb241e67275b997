//go:build integration

package integration

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const nginxPrefix = "nginx.ingress.kubernetes.io/"

// watchClosed asks for each HOST/PATH without pause, and fails the test if the app ever answers. The function ends that.
func (u user) watchClosed(address string, routes ...string) (stop func()) {
	ctx, cancel := context.WithCancel(u.t.Context())
	var watchers sync.WaitGroup
	for _, route := range routes {
		host, path, _ := strings.Cut(route, "/")
		watchers.Go(func() {
			transport := new(http.Transport)
			defer transport.CloseIdleConnections()
			for ctx.Err() == nil {
				request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/"+path, nil)
				request.Host = host
				if answer, err := transport.RoundTrip(request); err == nil {
					if _ = answer.Body.Close(); answer.StatusCode == http.StatusOK {
						u.t.Errorf("%s was open", route)
						return
					}
				}
				time.Sleep(25 * time.Millisecond)
			}
		})
	}
	stop = func() {
		cancel()
		watchers.Wait()
	}
	u.t.Cleanup(stop)
	return stop
}

func testIngressGuards(u user) {
	address := u.devk("ip")
	u.deployWeb()
	ingress := func(name, route string, annotations ...string) string {
		args := []string{"create", "ingress", name, "--rule=" + route + "*=web:80", "--dry-run=client", "--output=json"}
		for _, annotation := range annotations {
			args = append(args, "--annotation="+nginxPrefix+annotation)
		}
		return u.kubectl(args...)
	}
	awaitStatus := func(want int, route string, flags ...string) {
		u.t.Helper()
		host, path, _ := strings.Cut(route, "/")
		curl := []string{"curl", "--silent", "--output", "/dev/null", "--write-out", "%{http_code}"}
		curl = append(curl, "-HHost: "+host, "http://"+address+"/"+path)
		u.eventually(strconv.Itoa(want), append(curl, flags...)...)
	}
	createUsers := func() {
		// This is the SHA-1 of the password "word".
		u.kubectl("create", "secret", "generic", "users", "--from-literal=auth=me:{SHA}PLzZCtxLGSqHpiWFC38jHK3fDrM=")
	}
	login := []string{"auth-type=basic", "auth-secret=users"}

	stop := u.watchClosed(address, "login.test/", "denied.test/", "ranged.test/", "later.test/", "fallback.test/")
	u.typing(ingress("login", "login.test/", login...)+
		ingress("denied", "denied.test/", "denylist-source-range=0.0.0.0/0")+
		ingress("ranged", "ranged.test/", "whitelist-source-range=192.0.2.0/24")+
		ingress("headers", "headers.test/", `configuration-snippet=more_set_headers "A: b";`)+
		ingress("plain", "plain.test/")+
		ingress("inner", "plain.test/index.html", "server-snippet=deny all;")).kubectl("create", "--filename=-")
	u.kubectl("create", "ingress", "fallback", "--class=nginx", "--default-backend=web:80", "--rule=fallback.test/other=web:80",
		"--annotation="+nginxPrefix+login[0], "--annotation="+nginxPrefix+login[1])
	awaitStatus(http.StatusOK, "plain.test/")
	awaitStatus(http.StatusOK, "headers.test/")
	for _, route := range []string{"login.test/", "denied.test/", "ranged.test/", "plain.test/index.html", "fallback.test/"} {
		awaitStatus(http.StatusForbidden, route)
	}
	wantIn(u.t, u.kubectl("events", "--for=ingress/denied"), "RouteClosed", nginxPrefix+"denylist-source-range")
	wantIn(u.t, u.kubectl("events", "--for=ingress/login"), "RouteClosed", "auth-secret")
	wantNotIn(u.t, u.kubectl("get", "ingresses"), "plain-devk-nginx")

	createUsers()
	awaitStatus(http.StatusUnauthorized, "login.test/")
	awaitStatus(http.StatusOK, "login.test/", "--user", "me:word")
	u.eventually(address, "devk", "kubectl", "--", "get", "ingress", "login")

	// Where the API server can take the label off in the same write, an open Ingress may gain a route and a login at once.
	host := "plain.test"
	if strings.Contains(u.kubectl("api-resources", "--api-group=admissionregistration.k8s.io"), "MutatingAdmissionPolicy") {
		host = "later.test"
	}
	u.kubectl("patch", "ingress/plain", "--type=json", `--patch=[{"op": "replace", "path": "/spec/rules/0/host", "value": "`+host+`"},
		{"op": "add", "path": "/metadata/annotations",
			"value": {"`+nginxPrefix+`auth-type": "basic", "`+nginxPrefix+`auth-secret": "users"}}]`)
	awaitStatus(http.StatusUnauthorized, host+"/")

	// Traefik would stop asking for certificates once a second Ingress has the host.
	authority := u.kubectl("get", "configmap/kube-root-ca.crt", `--output=jsonpath={.data.ca\.crt}`)
	u.kubectl("create", "secret", "generic", "authority", "--from-literal=ca.crt="+authority)
	u.typing(ingress("mutual", "mutual.test/", "auth-tls-secret=default/authority")).kubectl("create", "--filename=-")
	secure := "curl -ksS -o /dev/null -w '%{http_code}' --resolve mutual.test:443:" + address + " https://mutual.test/ 2>&1; true"
	u.eventually("certificate required", "sh", "-c", secure)
	u.typing(ingress("beside", "mutual.test/public")).kubectl("create", "--filename=-")
	u.eventually("403", "sh", "-c", secure)

	u.kubectl("delete", "secret", "users")
	awaitStatus(http.StatusForbidden, "login.test/")
	createUsers()
	awaitStatus(http.StatusUnauthorized, "login.test/")
	u.kubectl("delete", "ingresses", "--selector=!devk/copy-of-nginx")
	u.eventually("none", "sh", "-c", "devk kubectl -- get ingresses,secrets | grep devk- || echo none")
	stop()
	u.kubectl("delete", "secret/users", "secret/authority", "deployment/web", "service/web", "--wait=false")
}
