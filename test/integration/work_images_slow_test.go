//go:build integration && slow

package integration

import (
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

func TestWorkImagesFromTheHost(t *testing.T) {
	u := newUser(t).with("DEVK_DRIVER=docker")
	u.buildToolbox("docker")
	u.buildEcho("app", "first")
	u.devk("start")
	u.kubectl("run", "early", "--image=app", "--restart=Never")
	u.eventually("cannot pull app, which is on this computer", "devk", "doctor")

	u.devk("start", "--host-images")
	wantEqual(t, "the image", u.echo("app"), "first")
	u.buildEcho("app", "second")
	wantEqual(t, "the image that was built again", u.echo("app:latest"), "second")

	ask := regexp.MustCompile(`http://[^"]*/host/devk`).
		FindString(u.devk("ssh", "--", "cat /etc/containerd/certs.d/_default/hosts.toml")) + "/v2/library/app/manifests/latest?ns=docker.io"
	wantIn(t, u.try("docker", "run", "--rm", "--network=devk",
		"--security-opt=seccomp=unconfined", toolbox, "wget", "-O-", ask).stderr, "403")
	wantIn(t, u.inPod("curious", "! wget -O- '"+ask+"' 2>&1"), "403")

	u.devk("stop")
	u.wantNoKeepers()
	u.devk("config", "set", "host-images", "true")
	wantIn(t, u.succeed("devk", "start", "-p=new", "--dry-run").stderr, "Would serve images")
}

func TestWorkPullOnce(t *testing.T) {
	u := newUser(t).with("DEVK_DRIVER=docker").withCredentialHelper()
	plain, err := url.Parse("http://" + u.plainRegistry())
	must(0, err)(t)
	// This stands for a public registry. Its repository "private" needs a login.
	var layers atomic.Int64
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); strings.Contains(r.URL.Path, "/private/") && password != registryPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if strings.Contains(r.URL.Path, "/blobs/") {
			layers.Add(1)
		}
		httputil.NewSingleHostReverseProxy(plain).ServeHTTP(w, r)
	}))
	front.Listener = must(new(net.ListenConfig).Listen(t.Context(), "tcp", os.Getenv("LAB_IP")+":0"))(t)
	front.Start()
	defer front.Close()
	registry := front.Listener.Addr().String()
	u.buildToolbox("docker")
	push := func(repository, word string) {
		u.buildEcho("localhost:5077/"+repository+":1", word)
		u.run("docker", "push", "localhost:5077/"+repository+":1")
	}
	word := rand.Text()
	push("public", word)
	push("private", "secret "+word)

	u.devk("start", "--insecure-registry="+registry)
	wantEqual(t, "the public image", u.echo(registry+"/public:1"), word)
	u.kubectl("create", "secret", "docker-registry", "login", "--docker-server="+registry,
		"--docker-username=me", "--docker-password="+registryPassword)
	wantIn(t, u.echo(registry+"/private:1", `--overrides={"spec":{"imagePullSecrets":[{"name":"login"}]}}`), "secret")
	listed := u.devk("cache", "list")
	wantIn(t, listed, registry+"/public")
	wantNotIn(t, listed, "private")
	u.devk("delete")

	before := layers.Load()
	u.devk("start", "--insecure-registry="+os.Getenv("LAB_IP")+"/24", "--registry-mirror=ghcr.io=http://"+registry)
	wantEqual(t, "the image in a second cluster", u.echo(registry+"/public:1"), word)
	wantEqual(t, "the blobs that it downloaded", layers.Load()-before, 0)
	u.refused([]string{"image", "pull", registry + "/private:1"}, 80)
	push("public", "newer")
	wantEqual(t, "a tag that has moved", u.echo(registry+"/public:1", "--image-pull-policy=Always"), "newer")
	wantEqual(t, "through a mirror", u.echo("ghcr.io/public:1"), "newer")

	must(0, os.Remove(filepath.Join(u.home, "profiles", "devk", "image-server.json")))(t)
	u.wantNoKeepers()
	push("alone", "with no cache")
	wantEqual(t, "with this computer's side gone", u.echo("ghcr.io/alone:1"), "with no cache")
}

func TestWorkImagesReachEveryNode(t *testing.T) {
	// The cache is pruned here, so it is a copy.
	own := filepath.Join(os.Getenv("LAB"), "own-cache")
	u := newUser(t).with("DEVK_DRIVER=docker", "DEVK_CACHE="+own)
	u.run("sh", "-c", `mkdir "$1" && cd "$0" && cp -al blobs "$1" && cp -a kits images memos "$1"`, os.Getenv("DEVK_CACHE"), own)
	u.buildToolbox("docker")
	u.devk("start", "--addons=ingress", "--nodes=2")
	for _, tag := range []string{"early:1", "late:1", "gone:1"} {
		u.buildEcho(tag, tag)
	}
	u.devk("image", "load", "early:1", "gone:1")
	u.devk("node", "stop", "devk-m02")
	u.devk("image", "load", "late:1")
	u.plainRegistry()
	digest := u.pushEcho("pushed", "pushed")
	u.devk("image", "load", "localhost:5077/pushed:1")
	u.devk("image", "tag", "early:1", "renamed:1")
	u.devk("image", "rm", "gone:1")
	u.devk("node", "start", "devk-m02")

	before := u.devk("cache", "list")
	wantIn(t, before, "traefik", "metrics-server")
	u.devk("cache", "prune")
	wantNotIn(t, u.devk("cache", "list"), "metrics-server")
	u.devk("node", "add")
	for _, node := range []string{"devk-m02", "devk-m03"} {
		has := u.devk("ssh", "--node="+node, "--", "crictl images")
		wantIn(t, has, "early", "late", "renamed", "traefik")
		wantNotIn(t, has, "gone")
		u.devk("ssh", "--node="+node, "--", "crictl inspecti "+digest)
		wantEqual(t, "the image on "+node, u.echo("late:1", `--overrides={"spec":{"nodeName":"`+node+`"}}`), "late:1")
	}
	u.devk("delete")
	u.devk("cache", "prune", "--all")
	wantNotIn(t, u.devk("cache", "list"), "kit ")
}
