//go:build integration && slow

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// wantRestartKeepsData stops and starts a cluster that is running.
func (u user) wantRestartKeepsData() {
	u.t.Helper()
	ip := u.wantOneAddress()
	u.kubectl("create", "configmap", "kept", "--from-literal=key=value")
	u.devk("ssh", "--", "echo kept >/var/lib/kept")
	wantNotIn(u.t, u.succeed("devk", "stop").stderr, "power is cut")
	u.wantHostStopped()
	u.devk("start")
	wantEqual(u.t, "IP", u.wantOneAddress(), ip)
	wantEqual(u.t, "config map", u.kubectl("get", "configmap", "kept", "--output=jsonpath={.data.key}"), "value")
	wantEqual(u.t, "file", u.devk("ssh", "--", "cat /var/lib/kept"), "kept")
	u.wantWorkingCluster("after-restart")
}

func TestKVM2Faults(t *testing.T) {
	u := newVMUser(t, "kvm2")
	u.virsh("net-create", writeFile(t, filepath.Join(t.TempDir(), "network.xml"), `<network><name>uplink</name><forward mode="nat"/>
		<ip address="10.78.0.1" prefix="24"><dhcp><range start="10.78.0.2" end="10.78.0.9"/></dhcp></ip></network>`))
	t.Cleanup(func() { u.try("virsh", "net-destroy", "uplink") })

	u.typing("table ip firewall { chain out { type filter hook output priority 0; tcp dport 22 drop; }; }").run("nft", "-f", "-")
	u.refused([]string{"start", "--kvm-network=uplink"}, 72, "IF_SSH_UNREACHABLE", "192.168.39.2:22", " tries over ", "firewall")
	u.run("nft", "delete", "table", "ip", "firewall")
	u.devk("start")
	wantIn(t, u.devk("ssh", "--", "ip route show default"), "via 10.78.0.1 ")
	u.loadToolbox()
	u.wantRestartKeepsData()

	// As when the host loses power: neither the machine nor its network comes back by itself.
	u.devk("ssh", "--", "sync")
	u.virsh("destroy", "devk")
	u.virsh("net-destroy", u.ownNetwork())
	u.wantHostStopped()
	u.devk("start")
	wantIn(t, u.virsh("net-dhcp-leases", u.ownNetwork()), " "+u.wantOneAddress()+"/24 ")
	u.kubectl("get", "configmap", "kept")

	u.virsh("destroy", "devk")
	u.virsh("undefine", "devk")
	u.devk("start")
	u.wantOneAddress()
	u.kubectl("get", "configmap", "kept")

	pool := u.ownNetwork()
	if err := os.RemoveAll(u.home); err != nil {
		t.Fatal(err)
	}
	u.refused([]string{"start"}, 81, "GUEST_WITHOUT_PROFILE")
	u.devk("delete")
	u.virsh("net-destroy", "uplink")
	u.wantNoVM(pool)
}

func TestQEMUCluster(t *testing.T) {
	u := newVMUser(t, "qemu")
	u.withLoopbackProxy().devk("start", "--ports=18080:30080")
	u.wantLoopbackProxy()
	u.loadToolbox()
	u.wantWorkingCluster("first")
	u.deployWeb()
	u.eventually(webPage, "curl", "--silent", "--max-time", "5", "http://127.0.0.1:18080")
	u.wantPoliciesEnforced()
	u.devk("addons", "disable", "network-policy")

	u.devk("pause")
	wantIn(t, u.try("devk", "status").stdout, "Paused")
	u.devk("unpause")
	u.eventually("ok", "devk", "kubectl", "--", "get", "--raw=/readyz")
	u.wantRestartKeepsData()

	// The lab has its own process IDs, and this test's is the only QEMU in it.
	u.run("kill", "-KILL", strings.Fields(u.run("ps", "-C", "qemu-system-x86_64", "-o", "pid="))[0])
	u.eventually("Stopped", "sh", "-c", "devk status || true")
	// As a cleaner would do. Other tests need the base disks again.
	disks := filepath.Join(os.Getenv("DEVK_CACHE"), "disks", "qemu")
	must(0, os.Rename(disks, disks+".away"))(t)
	restarted := u.try("devk", "start")
	must(0, os.Rename(disks+".away", disks))(t)
	wantEqual(t, "exit code without the cache, after\n"+restarted.stderr, restarted.code, 0)
	u.kubectl("get", "configmap", "kept")

	if err := os.RemoveAll(u.home); err != nil {
		t.Fatal(err)
	}
	u.refused([]string{"start"}, 81, "GUEST_WITHOUT_PROFILE")
	u.devk("delete")
	u.wantNoVM()
}

func TestKVM2NodesAndSnapshots(t *testing.T) {
	u := newVMUser(t, "kvm2")
	checkSnapshots(u, "--nodes=2")

	u.deployWeb()
	u.kubectl("cordon", u.kubectl("get", "pods", "-l=app=web", "-o=jsonpath={.items[0].spec.nodeName}"))
	wantEqual(t, "across nodes", u.inPod("client", "wget -qO- http://web"), webPage)
	u.kubectl("uncordon", "devk", "devk-m02")
	u.devk("node", "delete", "m02")
	wantEqual(t, "domains", u.virsh("list", "--all", "--name"), "devk")

	pool := u.ownNetwork()
	u.devk("delete")
	u.wantNoVM(pool)
}
