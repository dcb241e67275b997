//go:build integration && slow

package integration

import "testing"

// Podman does not keep its networks apart, as Docker does.
func TestStrangersOnPodman(t *testing.T) {
	u := newUser(t).withLoopbackProxy()
	u.devk("start", "--driver=podman", "--addons=registry", "--ports=18080:30080")
	u.loadToolbox()
	u.deployWeb()
	testStrangers(u, "podman")
}

func TestPoliciesOnABridgeWithTwoFamilies(t *testing.T) {
	u := newUser(t)
	u.devk("start", "--driver=docker", "--cni=bridge", "--ip-family=dual", "--nodes=2")
	u.loadToolbox()
	u.deployWeb()
	u.wantPoliciesEnforced()
	web := "http://[" + u.kubectl("get", "pods", "--selector=app=web", "--output=jsonpath={.items[0].status.podIPs[1].ip}") + "]:8080"
	u.eventually(webPage, fetchFrom("friend", web)...)
	wantEqual(t, "over IPv6", u.run(fetchFrom("stranger", web)...), blocked)
}
