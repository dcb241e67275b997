//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// elsewhere is the address of an engine on another computer.
const elsewhere = "10.79.0.2"

// withEngineElsewhere returns a user of an engine in another network namespace, which is started through the wrapper.
func (u user) withEngineElsewhere(wrapper ...string) user {
	u.neighbour("default")
	u.run("ip", "-n", "neighbour", "link", "set", "lo", "up")
	u.startEngine("tcp://"+elsewhere+":2375", append([]string{"nsenter", "--net=/run/netns/neighbour"}, wrapper...)...)
	return newUser(u.t).with("DOCKER_HOST=tcp://" + elsewhere + ":2375")
}

// A job under docker-in-docker has an engine with a loopback of its own, which it reaches over TCP.
func TestEngineOverTCP(t *testing.T) {
	u := newUser(t).withEngineElsewhere("sh", "-c", `exec "$@" --mtu=1400`, "sh")
	u.devk("start", "--driver=docker", "--ports=18081:30080")
	// The engine ends before the user's clean-up.
	defer u.devk("delete")
	u.loadToolbox()
	wantEqual(t, "a pod's MTU", u.inPod("mtu", "cat /sys/class/net/eth0/mtu"), "1400")
	u.deployWeb()
	u.awaitPage(webPage, "http://127.0.0.1:18081")
	server := u.kubectl("config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}")
	wantIn(t, server, "https://127.0.0.1:")
	wantEqual(t, "curl's status at the engine's address",
		u.try("curl", "--insecure", "--max-time", "3", strings.Replace(server, "127.0.0.1", elsewhere, 1)).code, 7)
	u.wantNamesWithNoRoute()

	u.run("sh", "-c", "kill -KILL $(pgrep -f '^devk .*host-agent devk$')")
	wantIn(t, u.kubectl("get", "nodes"), "Ready")
	u.devk("stop")
	u.wantNoKeepers()
	u.devk("start")
	u.awaitPage(webPage, "http://127.0.0.1:18081")
	u.awaitPage(webPage, "http://web.default.devk.localhost:7080")
	u.devk("delete")
	u.wantNoKeepers()

	// This is what pipelines that were written for kind ask for.
	u.devk("start", "--driver=docker", "--listen-address=0.0.0.0")
	wantIn(t, u.kubectl("cluster-info"), "https://"+elsewhere+":")
}

// A dev container has the engine's socket, and neither its network nor its files.
func TestEngineThroughItsSocketAlone(t *testing.T) {
	u := newUser(t)
	u.buildToolbox("docker")
	lab, socket := os.Getenv("LAB"), strings.TrimPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	run := []string{"docker", "run", "--rm", "--init", "--env=DEVK_CACHE", "--env=DEVK_KUBERNETES_VERSION", "--env=TOOLBOX_ARCHIVE",
		"--env=PATH=" + lab + "/bin:/usr/bin:/bin", "--env=HOME=/tmp", "--volume=" + socket + ":/var/run/docker.sock",
		"--volume=" + must(filepath.Abs("../../examples"))(t) + ":/examples:ro",
		"--volume=" + os.Getenv("DEVK_CACHE") + ":" + os.Getenv("DEVK_CACHE")}
	// The image has only BusyBox, so the programs are the lab's.
	for _, shared := range []string{lab + "/bin", os.Getenv("TOOLBOX_ARCHIVE"), "/usr", "/lib", "/lib64"} {
		if _, err := os.Stat(shared); err == nil {
			run = append(run, "--volume="+shared+":"+shared+":ro")
		}
	}
	if docker, err := filepath.EvalSymlinks(lab + "/bin/docker"); err == nil {
		run = append(run, "--volume="+docker+":"+docker+":ro")
	}
	wantIn(t, u.run(append(run, toolbox, "sh", "-exc", `trap 'devk delete' EXIT
		devk start --ports=18082:30080
		devk image load "$TOOLBOX_ARCHIVE"
		devk kubectl -- apply --filename=/examples/web.yaml
		devk kubectl -- rollout status deployment/web --timeout=5m
		curl --silent --fail --retry 20 --retry-delay 1 --retry-all-errors http://127.0.0.1:18082`)...), webPage)
	wantEqual(t, "what is left", u.leftovers("docker"), "")
}
