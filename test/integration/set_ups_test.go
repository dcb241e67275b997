//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// searchOnHost gives the lab's own resolver a search domain until the test ends.
func searchOnHost(t *testing.T, domain string) {
	path := filepath.Join(os.Getenv("LAB"), "resolv.conf")
	before := readFile(t, path)
	writeFile(t, path, before+"search "+domain+"\n")
	t.Cleanup(func() { writeFile(t, path, before) })
}

// addressInPod returns what the C library's resolver makes of a name in the pod "shell".
func (u user) addressInPod(name string) string {
	u.t.Helper()
	got := u.try("devk", "kubectl", "--", "exec", "shell", "--", "ping", "-c1", "-W1", name)
	return regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`).FindString(got.stdout)
}

// runAdvisedCommand runs a command that must give advice, and then the command of devk that ends that advice.
func (u user) runAdvisedCommand(args ...string) {
	u.t.Helper()
	got := u.try(append([]string{"devk"}, args...)...)
	advice := regexp.MustCompile(`(?m)Fix: .*: (devk .*)$`).FindStringSubmatch(got.stderr)
	if advice == nil {
		u.t.Fatalf("devk %q advises no command:\n%s%s", args, got.stdout, got.stderr)
	}
	u.run(strings.Fields(advice[1])...)
}

func TestOrdinarySetUps(t *testing.T) {
	// The domain home.test answers for every name, as the routers of some providers do.
	u, lab := newUser(t).with("DEVK_DRIVER=docker"), os.Getenv("LAB_IP")
	u.background("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces", "--local=/test/",
		"--listen-address=127.0.0.1,"+lab, "--address=/home.test/192.0.2.99", "--host-record=nas.home.test,192.0.2.10",
		"--host-record=www.shop.test,192.0.2.20", "--cname=alias.shop.test,www.shop.test", "--host-record=wiki.corp.test,192.0.2.30")
	u.eventually("192.0.2.20", "getent", "hosts", "www.shop.test")
	searchOnHost(t, "home.test")
	writeFile(t, filepath.Join(u.home, "files", "etc", "hosts"), "\ufeff192.0.2.40 mine.test\r\n192.0.2.41 other.test")

	// Advice is followed as it is written, by someone whose cluster is not the default one.
	u.runAdvisedCommand("ip", "-p=shop")
	plain, u := u, u.with("DEVK_PROFILE=shop")
	u.loadToolbox()
	shell := func() {
		u.kubectl("delete", "pod", "shell", "--ignore-not-found", "--now")
		u.kubectl("run", "shell", "--image="+toolbox, `--overrides={"spec": {"terminationGracePeriodSeconds": 0,
			"volumes": [{"name": "v", "hostPath": {"path": "/mnt/share"}}], "containers": [{"name": "shell", "image": "`+toolbox+`",
			"command": ["sleep", "600"], "volumeMounts": [{"name": "v", "mountPath": "/v"}]}]}}`)
		u.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/shell")
	}
	wantNames := func() {
		for name, want := range map[string]string{
			"www.shop.test": "192.0.2.20", "alias.shop.test": "192.0.2.20", "nas": "192.0.2.10", "nas.home.test": "192.0.2.10",
			"no.such.test": "192.0.2.99", "kubernetes.default": "10.96.0.1",
			"host.devk.internal": strings.TrimSuffix(u.devk("ip"), "2") + "1",
		} {
			wantEqual(t, "in a pod, "+name, u.addressInPod(name), want)
		}
		wantIn(t, u.devk("ssh", "--", "getent hosts mine.test other.test localhost shop host.devk.internal"), "192.0.2.40", "192.0.2.41")
	}

	shared := t.TempDir()
	_, unmount := u.hold("Ctrl-C", "mount", shared+":/mnt/share")
	shell()
	wantNames()
	const modes = "stat -c %a private private/key common common/notes | xargs"
	u.kubectl("exec", "shell", "--", "sh", "-ec", "cd /v; umask 077; mkdir private; echo a >private/key")
	u.kubectl("exec", "shell", "--", "sh", "-ec", "cd /v; umask 0; mkdir common; : >common/notes")
	wantEqual(t, "the modes in the pod", u.kubectl("exec", "shell", "--", "sh", "-c", "cd /v; "+modes), "700 600 777 666")
	wantEqual(t, "the modes on this computer", u.run("sh", "-c", `cd "$0"; `+modes, shared), "700 600 777 666")
	u.kubectl("delete", "pod", "shell", "--now")
	unmount()

	u.kubectl("cordon", "shop")
	plain.runAdvisedCommand("doctor", "-p=shop")
	wantNotIn(t, u.kubectl("get", "nodes"), "SchedulingDisabled")
	u.devk("pause")
	plain.runAdvisedCommand("doctor", "-p=shop")
	u.eventually("apiserver: Running", "devk", "status")
	u.devk("stop")
	plain.runAdvisedCommand("ssh", "-p=shop", "--", "true")
	shell()
	wantNames()
	wantEqual(t, "the user's names in the hosts file", u.devk("ssh", "--", "grep -c mine.test /etc/hosts"), "1")
	u.devk("delete")

	kindFile := "{kind: Cluster, apiVersion: kind.x-k8s.io/v1alpha4, networking: {dnsSearch: [corp.test]}}"
	u.typing(kindFile).devk("start", "--config=-")
	u.loadToolbox()
	shell()
	wantEqual(t, "a name in the file's domain", u.addressInPod("wiki"), "192.0.2.30")
	wantIn(t, u.devk("ssh", "--", "getent hosts wiki"), "192.0.2.30")
	wantEqual(t, "a name in the host's domain", u.addressInPod("nas"), "")
}
