//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"strings"
)

// serviceRegistry is the name under which the nodes of TestPleasantDay know a registry.
const serviceRegistry = "images.default.svc.cluster.local:5000"

// testNodesResolveServices gives the lab's registry a Service, and has the node pull from it by that name.
func testNodesResolveServices(u user) {
	host, port, _ := strings.Cut(u.plainRegistry(), ":")
	u.buildToolbox("docker")
	u.buildEcho("localhost:"+port+"/by-name:1", "pulled by name")
	u.eventually("digest", "docker", "push", "localhost:"+port+"/by-name:1")
	const service = `{apiVersion: v1, kind: Service, metadata: {name: images}, spec: {ports: [{port: 5000}]}}`
	u.apply(service + `
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: images, labels: {kubernetes.io/service-name: images}},
  addressType: IPv4, ports: [{name: "", port: ` + port + `}], endpoints: [{addresses: [` + host + `]}]}`)
	u.eventually("repositories", "devk", "ssh", "curl --silent --max-time 3 http://images.default.svc:5000/v2/_catalog")
	wantEqual(u.t, "the pod's output", u.echo(serviceRegistry+"/by-name:1"), "pulled by name")

	// A pod on the node's network has a copy of the node's names.
	u.kubectl("run", "on-node", "--image="+toolbox, `--overrides={"spec": {"hostNetwork": true}}`, "--", "sleep", "1d")
	u.awaitKubectl("images.default.svc", "exec", "on-node", "--", "cat", "/etc/hosts")
	u.kubectl("delete", "service/images")
	const gone = "grep -q images.default /etc/hosts || echo gone"
	u.eventually("gone", "devk", "ssh", gone)
	u.awaitKubectl("gone", "exec", "on-node", "--", "sh", "-c", gone)
}

func testSSHToAContainer(u user) {
	t, dir := u.t, u.t.TempDir()
	known := writeFile(t, filepath.Join(dir, "known_hosts"), u.devk("ssh-host")+"\n")
	options := "-F none -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=yes -o UserKnownHostsFile=" + known
	u = u.with("WITH="+options, "KEY="+u.devk("ssh-key"), "NODE=docker@"+u.devk("ip"))
	wantEqual(t, "a command", u.sh(`echo in | ssh $WITH -i "$KEY" $NODE 'cat; sudo hostname; exit 3' || echo $?`), "in\ndevk\n3")
	wantIn(t, u.sh(`ssh -tt $WITH -i "$KEY" $NODE tty`), "/dev/pts/")
	wantEqual(t, "a copy", u.sh(`scp $WITH -i "$KEY" `+known+` $NODE:copied; devk ssh cat /root/copied`), u.devk("ssh-host"))
	u.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, "other"))
	wantIn(t, u.try("sh", "-c", `ssh $WITH -i `+dir+`/other $NODE true`).stderr, "Permission denied")
}

// testItComesBack restarts the engine, and then does to the host agent what a reboot would.
func testItComesBack(u user) {
	t := u.t
	policy := func(container string) string {
		return u.run("docker", "container", "inspect", "--format={{.HostConfig.RestartPolicy.Name}} {{.State.Status}}", container)
	}
	// A cluster of an earlier release has no policy.
	u.run("docker", "update", "--restart=no", "devk")
	u.devk("start")
	u.devk("tunnel", "--detach")
	u.devk("docker-env")
	urls := u.urlsOf("web")
	u.devk("start", "-p", "stopped", "--wait=none")
	u.devk("stop", "-p", "stopped")
	mark := filepath.Join(t.TempDir(), "runs")
	u.background("devk", "run", "-p", "throwaway", "--wait=none", "--", "sh", "-c", `touch "$0"; exec sleep 1d`, mark)
	u.eventually("", "test", "-e", mark)
	u.devk("kubectl", "--", "config", "use-context", "devk")

	u.run("sh", "-c", "kill -KILL $(pgrep -f '^devk .*host-agent devk$')")
	u.run("sh", "-c", `kill $(cat "$LAB/docker.pid"); while [ -e "$LAB/docker.pid" ]; do sleep 0.1; done`)
	u.run("lab-dockerd")
	u.awaitPage(webPage, urls[0])
	wantEqual(t, "the other clusters", policy("stopped")+", "+policy("throwaway"), "unless-stopped exited, no exited")

	config := t.TempDir()
	u.with("XDG_CONFIG_HOME="+config).devk("autostart", "enable")
	unit := must(filepath.Glob(config + "/systemd/user/default.target.wants/*"))(t)[0]
	// This is what systemd does with the unit, whose quoting is a shell's for these values.
	u.run("env", "-i", "HOME="+os.Getenv("HOME"), "sh", "-c",
		`eval "env $(sed -n 's/^\(Environment\|ExecStart\)=//p' "$0" | tr '\n' ' ')"`, unit)
	for _, url := range urls {
		u.awaitPage(webPage, url)
	}
	wantEqual(t, "the other clusters after a login", policy("stopped")+", "+policy("throwaway"), "unless-stopped exited, no exited")
	u.with("XDG_CONFIG_HOME="+config).devk("autostart", "disable")
	wantEqual(t, "what is left for the login", u.run("find", config, "!", "-type", "d"), "")
}
