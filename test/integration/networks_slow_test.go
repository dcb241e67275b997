//go:build integration && slow

package integration

import (
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// wantDevkOutOfTheWay checks that a node has none of devk's own pod network, and none of its rules for policies.
func (u user) wantDevkOutOfTheWay(node string) {
	u.t.Helper()
	wantNotIn(u.t, u.devk("ssh", "--node="+node, "--", "ls /etc/cni/net.d; nft list tables"), "10-devk", "devk-pods", "devk-policy")
}

func TestMakersCalico(t *testing.T) {
	for _, family := range []string{"ipv4", "dual"} {
		t.Run(family, func(t *testing.T) { testCalico(newUser(t), family) })
	}
}

func testCalico(u user, family string) {
	t := u.t
	u = u.withMakers("calico", "calico-vxlan.yaml", u.savedImage, "--cni=calico")
	began := time.Now()
	u.devk("start", "--driver=docker", "--nodes=2", "--cni=calico", "--ip-family="+family, "--addons=ingress")
	t.Logf("two nodes with Calico started in %v", time.Since(began).Round(time.Second))
	for _, node := range []string{"devk", "devk-m02"} {
		wantIn(t, u.devk("ssh", "--node="+node, "--", "curl --silent --include localhost:9099/readiness"), "200 OK")
		u.wantDevkOutOfTheWay(node)
	}
	u.refused([]string{"addons", "disable", "calico"}, 14, "pod network")

	// The app runs on the second node, and its clients on the first.
	u.loadToolbox()
	u.kubectl("cordon", "devk")
	u.deployWeb()
	u.kubectl("uncordon", "devk")
	u.kubectl("create", "ingress", "web", "--rule=web.test/*=web:80")
	u.awaitPage(webPage, "http://"+strings.Fields(u.devk("ip"))[0], "-HHost: web.test")
	u.kubectl("expose", "deployment/web", "--name=balanced", "--type=LoadBalancer", "--port=80", "--target-port=8080")
	u.awaitPage(webPage, "http://"+u.balancerAddress("balanced"))
	u.kubectl("cordon", "devk-m02")
	u.wantPoliciesEnforced()
	u.kubectl("uncordon", "devk-m02")
	wantIn(t, u.devk("ssh", "--", "ip route get "+u.podIP("app=web")), "vxlan.calico", " 10.244.")
	if family == "dual" {
		second := u.kubectl("get", "pods", "--selector=app=web", "--output=jsonpath=http://[{.items[0].status.podIPs[1].ip}]:8080")
		u.eventually(webPage, fetchFrom("friend", second)...)
		wantEqual(t, "from another pod, over IPv6", u.run(fetchFrom("stranger", second)...), blocked)
		return
	}

	u.devk("stop")
	u.devk("start")
	u.eventually(webPage, fetchWeb("friend")...)
	u.eventually(blocked, fetchWeb("stranger")...)
	u.devk("node", "add")
	wantIn(t, u.inPod("late", "nslookup web.default.svc.cluster.local", `--overrides={"spec": {"nodeName": "devk-m03"}}`), "Name:")
	u.devk("node", "delete", "m03")
	u.devk("reset")
	u.loadToolbox()
	u.deployWeb()
	u.wantPoliciesEnforced()

	// A copy has other nodes, and Calico's records of the old ones.
	u.devk("start", "--profile=copy", "--driver=docker", "--from=cluster://devk")
	u.devk("stop")
	u = u.with("DEVK_PROFILE=copy")
	u.eventually(webPage, fetchWeb("friend")...)
	u.eventually(blocked, fetchWeb("stranger")...)
}

// TestMakersCiliumNeeds does not run Cilium, whose agent would change this computer's kernel. Its images are empty here. The
// test has a real API server judge the chart's objects, and holds the nodes against Cilium's pages on its needs and on kind.
func TestMakersCiliumNeeds(t *testing.T) {
	empty := func(string) v1.Image { return imageOf(t, v1.Config{}, tarOf(t, map[string][]byte{"nothing": nil})) }
	u := newUser(t).withMakers("cilium", "cilium-1.20.0.tgz", empty, "--cni=cilium")
	u.devk("start", "--driver=docker", "--nodes=2", "--cni=cilium", "--wait=none")
	inSystem := func(args ...string) string { return u.kubectl(append(args, "--namespace=kube-system")...) }

	used := inSystem("get", "daemonset/cilium", "deployment/cilium-operator", "--output=jsonpath={..image}")
	wantIn(t, u.devk("addons", "images", "cilium"), strings.Fields(used)...)
	wantIn(t, inSystem("get", "configmap/cilium-config", "--output=yaml"),
		"ipam: kubernetes", "cni-chaining-mode: portmap", `kube-proxy-replacement: "false"`, `enable-ipv6: "false"`)
	wantNotIn(t, u.kubectl("get", "secrets", "--all-namespaces"), "cilium", "hubble")
	wantEqual(t, "pod ranges", u.kubectl("get", "nodes", "--output=jsonpath={.items[*].spec.podCIDR}"), "10.244.0.0/24 10.244.1.0/24")

	namespaces := map[string]bool{u.run("readlink", "/proc/self/ns/cgroup"): true}
	for _, node := range []string{"devk", "devk-m02"} {
		on := func(script string) string { return u.devk("ssh", "--node="+node, "--", script) }
		u.wantDevkOutOfTheWay(node)
		wantIn(t, on("crictl images; ls /opt/cni/bin; cat /proc/filesystems"), "cilium/cilium", "portmap", "bpf", "cgroup2")
		// Cilium mounts file systems at these paths for the node, and finds pods' network namespaces below them.
		for _, folder := range []string{"/sys/fs/bpf", "/run"} {
			wantIn(t, on("findmnt --noheadings --output=PROPAGATION --target "+folder), "shared")
		}
		namespaces[on("readlink /proc/1/ns/cgroup")] = true
	}
	wantEqual(t, "cgroup namespaces, with this computer's", len(namespaces), 3)
	// The kubelet has made each volume of the agent's pods, and has got as far as the program that the image lacks.
	u.eventually("executable file not found", "devk", "kubectl", "--", "get", "pods", "--namespace=kube-system",
		"--selector=k8s-app=cilium", "--output=jsonpath={.items[*].status.initContainerStatuses[0]..message}")
}
