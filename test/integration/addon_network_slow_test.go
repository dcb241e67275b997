//go:build integration && slow

package integration

import "testing"

func TestFlannelAddon(t *testing.T) {
	u := newUser(t)
	u.devk("start", "--driver=docker", "--addons=flannel")
	// flanneld calls itself healthy a moment before it makes the link.
	u.eventually("inet ", "devk", "ssh", "--", "ip address show flannel.1")
	wantIn(t, u.devk("ssh", "--", "ip -details address show flannel.1"), "vxlan ", "local "+u.devk("ip")+" ", "inet 10.244.0.0/32")
	wantEqual(t, "restarts", u.kubectl("get", "pods", "--namespace=kube-system", "--selector=k8s-app=flannel",
		"--output=jsonpath={.items[*].status.containerStatuses[*].restartCount}"), "0")
}

const webPolicy = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web},
  spec: {podSelector: {matchLabels: {app: web}}, ingress: [{from: [{podSelector: {matchLabels: {role: friend}}}]}]}}`

// wantPoliciesEnforced needs the toolbox, deployWeb and the addon network-policy.
func (u user) wantPoliciesEnforced() {
	u.t.Helper()
	u.kubectl("run", "client", "--image="+toolbox, `--overrides={"spec": {"terminationGracePeriodSeconds": 1}}`, "--", "sleep", "3600")
	u.kubectl("wait", "pod/client", "--for=condition=Ready", "--timeout=5m")
	fetch := []string{"devk", "kubectl", "--", "exec", "client", "--", "sh", "-c", `wget -qO- http://web & sleep 5; ! kill $! || echo blocked`}
	u.eventually(webPage, fetch...)
	u.typing(webPolicy).kubectl("apply", "--filename=-")
	u.eventually("blocked", fetch...)
	u.kubectl("label", "pod/client", "role=friend")
	u.eventually(webPage, fetch...)
}

// A container has the lab's kernel, so what is right depends on that. TestQEMUCluster has one that will do.
func TestNetworkPolicyInAContainer(t *testing.T) {
	u := newUser(t)
	u.devk("start", "--driver=docker")
	enable := []string{"addons", "enable", "network-policy"}
	if u.try("nft", "--check", "add table ip t; add chain ip t c; add rule ip t c queue").code != 0 {
		u.refused(enable, 116, "SVC_ADDON_KERNEL", "nft_queue")
		wantNotIn(t, u.kubectl("get", "daemonsets", "--all-namespaces"), "network-policy")
		return
	}
	u.devk(enable...)
	u.loadToolbox()
	u.deployWeb()
	u.wantPoliciesEnforced()
}
