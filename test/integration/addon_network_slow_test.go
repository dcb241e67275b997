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
