//go:build integration

package integration

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestSelfRepair breaks one cluster in one way after another. Each start must mend it and keep the user's data.
func TestSelfRepair(t *testing.T) {
	u := newUser(t)
	// A VPN claims the default subnet, in a table of its own, and has a small MTU.
	u.run("sh", "-c", "ip link add vpn mtu 1380 type veth peer name vpn-end && ip link set vpn up && ip link set vpn-end up"+
		" && ip route add 192.168.48.0/22 dev vpn table 52 && ip route add default dev vpn table 52")
	u.devk("start", "--driver=docker")
	u.run("ip", "link", "delete", "vpn")
	wantEqual(t, "IP beside the VPN", u.devk("ip"), "192.168.58.2")
	wantEqual(t, "the node's MTU", u.devk("ssh", "cat /sys/class/net/eth0/mtu"), "1380")
	u.loadToolbox()
	u.deployWeb()
	u.devk("ssh", "echo kept >/var/data")
	uid := u.kubectl("get", "deployment/web", "-o=jsonpath={.metadata.uid}")

	for _, fault := range []struct {
		name  string
		cause func(user)
	}{
		{"the kubeconfig is lost", func(u user) {
			must(0, os.Remove(u.kubeconfig))(u.t)
			wantEqual(u.t, "status", u.try("devk", "status").code, 4)
		}},
		{"the engine restarted", func(u user) {
			u.run("docker", "kill", "devk")
			u.run("sh", "-c", `pid=$(cat "$LAB/docker.pid"); kill $pid; while [ -e "$LAB/docker.pid" ]; do sleep 0.1; done`)
			u.refused([]string{"start"}, 63)
			u.refused([]string{"delete"}, 63)
			u.run("lab-dockerd")
			u.eventually("devk", "docker", "ps", "--all")
			u.run("sh", "-c", "docker start devk && docker restart -t 0 devk")
		}},
		{"the API server's port was taken", func(u user) {
			server := u.kubectl("config", "view", "--minify", "--output=jsonpath={..server}")
			u.devk("stop")
			squatter := must(new(net.ListenConfig).Listen(u.t.Context(), "tcp", strings.TrimPrefix(server, "https://")))(u.t)
			u.t.Cleanup(func() { _ = squatter.Close() })
		}},
		{"the network was deleted and its subnet taken", func(u user) {
			u.devk("stop")
			u.run("docker", "network", "rm", "devk")
			u.run("docker", "network", "create", "--subnet=192.168.58.0/24", "squatter")
			u.t.Cleanup(func() {
				u.run("docker", "network", "rm", "squatter")
				wantEqual(u.t, "the new IP", u.devk("ip"), "192.168.49.2")
			})
		}},
		{"the certificates have expired", user.expireCertificates},
		{"the container was removed", func(u user) {
			u.run("docker", "rm", "--force", "devk")
			wantIn(u.t, u.try("devk", "status").stdout, "host: Nonexistent")
		}},
	} {
		if !t.Run(fault.name, func(t *testing.T) {
			u := u.in(t)
			fault.cause(u)
			u.devk("start")
			u.devk("status")
			wantEqual(t, "the workload", u.kubectl("get", "deployment/web", "-o=jsonpath={.metadata.uid}"), uid)
			wantEqual(t, "the data", u.devk("ssh", "cat /var/data"), "kept")
			u.eventually(webPage, "devk", "kubectl", "--", "exec", "deployment/web", "--", "timeout", "3", "wget", "-qO-", "http://web")
			u.eventually(webPage, u.curl("http://"+u.devk("ip")+":30080")...)
		}) {
			return
		}
	}

	t.Run("the engine hangs", func(t *testing.T) {
		u := u.in(t)
		u.run("sh", "-c", `kill -STOP $(cat "$LAB/docker.pid")`)
		defer u.run("sh", "-c", `kill -CONT $(cat "$LAB/docker.pid")`)
		wantIn(t, u.try("devk", "status").stderr, "PROVIDER_NOT_RUNNING")
		wantIn(t, u.devk("profile", "list"), "Error")
	})
}

func (u user) expireCertificates() {
	path := filepath.Join(u.home, "profiles", "devk", "keys.json")
	var keys map[string]json.RawMessage
	var ca keyPair
	must(0, json.Unmarshal([]byte(readFile(u.t, path)), &keys))(u.t)
	must(0, json.Unmarshal(keys["ca"], &ca))(u.t)
	expired := issue(u.t, "devk", &ca, time.Now().AddDate(0, 0, -1))
	pair := must(json.Marshal(expired))(u.t)
	keys["admin"], keys["health"] = pair, pair
	keys["nodes"] = must(json.Marshal(map[string]map[string]keyPair{"devk": {"serving": expired, "client": expired}}))(u.t)
	writeFile(u.t, path, string(must(json.Marshal(keys))(u.t)))
	u.typing(expired.Cert+expired.Key).devk("ssh", "cd /etc/kubernetes/pki; tee apiserver*.crt apiserver*.key etcd/server.* >/dev/null")
	u.devk("stop")
}

func TestFullDisk(t *testing.T) {
	u := newUser(t)
	disk := t.TempDir()
	u.run("mount", "-t", "tmpfs", "-o", "size=1m", "small", disk)
	t.Cleanup(func() { u.run("umount", "--lazy", disk) })
	u = u.with("DEVK_HOME="+filepath.Join(disk, "home"), "KUBECONFIG="+filepath.Join(disk, "kubeconfig"))
	t.Cleanup(func() { u.devk("delete") })
	u.devk("start", "--driver=docker")
	u.kubectl("config", "set-cluster", "devk", "--server=https://127.0.0.1:1")
	saved := func() string {
		return readFile(t, filepath.Join(disk, "kubeconfig")) + readFile(t, filepath.Join(disk, "home", "profiles", "devk", "config.json"))
	}
	before := saved()

	filler := filepath.Join(disk, "filler")
	u.try("cp", "/dev/zero", filler)
	u.refused([]string{"start", "--apiserver-names=more.test"}, 26, "RSRC_INSUFFICIENT_STORAGE", "config.json")
	u.refused([]string{"update-context"}, 26, "RSRC_INSUFFICIENT_STORAGE", "kubeconfig")
	wantEqual(t, "the old files", saved(), before)
	wantNotIn(t, u.run("find", disk), ".tmp")

	must(0, os.Remove(filler))(t)
	u.devk("update-context")
	u.devk("status")
}

func TestProfileOfANewerDevk(t *testing.T) {
	u := newUser(t)
	const content = `{"FormatVersion": 99}`
	path := writeFile(t, filepath.Join(u.home, "profiles", "devk", "config.json"), content)
	for command := range strings.FieldsSeq("start stop delete ip") {
		u.refused([]string{command}, 36, "Upgrade devk")
	}
	wantEqual(t, "the profile", readFile(t, path), content)
	must(0, os.RemoveAll(u.home))(t)
}
