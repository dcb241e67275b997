//go:build integration && slow

package integration

import (
	"os"
	"testing"
	"time"
)

// TestSleepTwentyTimes sleeps for longer than cert-manager's leases last, and once for longer than any of the kubelet's limits.
func TestSleepTwentyTimes(t *testing.T) {
	chart, images := os.Getenv("CERT_MANAGER_CHART"), os.Getenv("CERT_MANAGER_IMAGES")
	if chart == "" || images == "" {
		t.Skip("it needs CERT_MANAGER_CHART, and CERT_MANAGER_IMAGES from `docker save`")
	}
	u := newUser(t)
	u.devk("start", "--driver=docker", "--nodes=2", "--addons=auto-pause", "--auto-pause-interval=2s", "--wait=all")
	u.devk("image", "load", images)
	u.run("helm", "install", "cert-manager", chart, "--namespace=cert-manager", "--create-namespace", "--set=crds.enabled=true", "--wait")
	history := u.podHistory("")
	for round := range 20 {
		u.awaitSleep()
		if time.Sleep(62 * time.Second); round == 0 {
			time.Sleep(5 * time.Minute)
		}
		wantIn(t, u.devk("status"), asleep)
		// This request needs cert-manager's webhook.
		u.typing("{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {generateName: own-}, spec: {selfSigned: {}}}").
			kubectl("create", "--filename=-")
	}
	u.kubectl("wait", "issuers", "--all", "--for=condition=Ready", "--timeout=1m")
	wantEqual(t, "the pods", u.podHistory(""), history)

	u.awaitSleep()
	u.devk("snapshot", "save", "slept")
	u.awaitSleep()
	u.devk("snapshot", "restore", "slept")
	u.awaitSleep()
	u.devk("stop")
	u.devk("start")
	u.awaitSleep()
}
