//go:build integration && slow

package integration

import (
	"path/filepath"
	"strings"
	"testing"
)

// TestWorkSideBySide has a cluster of two nodes on Docker and one on Podman, each with a tunnel, through a reboot of sorts.
func TestWorkSideBySide(t *testing.T) {
	u := newUser(t)
	other := u.with("DEVK_PROFILE=other")
	u.devk("start", "--driver=docker", "--nodes=2")
	other.devk("start", "--driver=podman")
	u.buildToolbox("docker")
	var urls []string
	for _, one := range []user{u, other} {
		one.loadToolbox()
		one.deployWeb()
		one.devk("tunnel", "--detach")
		all := one.urlsOf("web")
		urls = append(urls, all[len(all)-2:]...)
	}
	wantIn(t, strings.Join(urls, " "), "devk.localhost:7080", "other.localhost:7081")

	dir := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "Dockerfile"), "FROM "+toolbox+"\nCOPY Dockerfile /\nCMD echo built\n"))
	u.sh(`eval $(devk docker-env); docker build -t a:1 -t example.test/b:2 ` + dir + `
		docker save a:1 >` + dir + `/a.tar; docker system df; docker rmi a:1; docker load <` + dir + `/a.tar
		docker run --name=ran --network=none a:1 true; docker commit --change='CMD echo built' ran committed:1`)
	for _, node := range strings.Fields(u.kubectl("get", "nodes", "--output=jsonpath={.items[*].metadata.name}")) {
		for _, image := range []string{"a:1", "example.test/b:2", "committed:1"} {
			got := u.echo(image, "--image-pull-policy=Never", `--overrides={"spec": {"nodeName": "`+node+`"}}`)
			wantEqual(t, image+" on "+node, got, "built")
		}
		u.eventually("10.96.0.1", "devk", "ssh", "--node="+node, "getent hosts kubernetes.default.svc.cluster.local")
	}

	testPullsAndCacheThroughSocket(u)

	u.devk("pool", "fill", "--size=1", "--driver=docker")
	spare := u.spares(1)[0]
	u.run("podman", "kill", "other")
	u.run("sh", "-c", `kill -KILL $(pgrep -f '^devk .*(host-agent|keep-pool) ')`)
	u.run("sh", "-c", `kill $(cat "$LAB/docker.pid"); while [ -e "$LAB/docker.pid" ]; do sleep 0.1; done; lab-dockerd`)
	u.devk("autostart", "run")
	for _, url := range urls {
		u.awaitPage(webPage, url)
	}
	wantEqual(t, "the spare", u.run("docker", "container", "inspect", "--format={{.State.Status}}", spare), "exited")
	u.sh("eval $(devk docker-env); docker image inspect a:1")
}

func testPullsAndCacheThroughSocket(u user) {
	_, port, _ := strings.Cut(u.plainRegistry(), ":")
	own, fresh := "localhost:"+port+"/own:1", "localhost:"+port+"/fresh:1"
	for _, image := range []string{own, fresh} {
		u.buildEcho(image, image)
		u.eventually("digest", "docker", "push", image)
	}
	u.run("docker", "rmi", fresh)
	u.sh("eval $(devk docker-env); docker pull " + own + "; docker pull " + fresh)
	for _, image := range []string{own, fresh} {
		wantEqual(u.t, "the output of an image that was pulled", u.echo(image, "--image-pull-policy=Never"), image)
	}
	cache := func() string { return u.sh("docker system df --format '{{.Type}} {{.TotalCount}}' | grep Cache") }
	before := cache()
	u.sh("eval $(devk docker-env); docker rmi -f " + own + " " + fresh + "; docker builder prune -af")
	wantEqual(u.t, "the cache of builds after a prune", cache(), before)
	wantEqual(u.t, "what is left of the two", u.run("docker", "images", "--format={{.Repository}}:{{.Tag}}", "localhost:"+port+"/*"), own)
}
