//go:build integration && slow

package integration

import (
	"path/filepath"
	"strings"
	"testing"
)

// TestDayInAVM has the steps of TestDay that cross between host and node.
// The host has a route to a kvm2 node, and none to a qemu one.
func TestDayInAVM(t *testing.T) {
	for _, driver := range []string{"kvm2", "qemu"} {
		t.Run(driver, func(t *testing.T) {
			u := newVMUser(t, driver)
			u.devk("start", "--addons=registry")
			u.buildToolbox("docker")
			u.devk("image", "load", toolbox)
			u.deployWeb()
			u.kubectl("expose", "deployment/web", "--name=balanced", "--type=LoadBalancer", "--port=8077", "--target-port=8080")

			t.Run("services", func(t *testing.T) {
				u := u.in(t)
				if driver == "kvm2" {
					u.awaitPage(webPage, u.devk("service", "web", "--url"))
					u.awaitPage(webPage, "http://"+u.balancerAddress("balanced")+":8077")
					return
				}
				output, interrupt := u.hold("Ctrl-C", "service", "web", "--url")
				u.awaitPage(webPage, strings.Fields(output)[0])
				interrupt()
				_, interrupt = u.hold("127.0.0.1:8077", "tunnel")
				u.awaitPage(webPage, "http://127.0.0.1:8077")
				interrupt()
			})
			t.Run("registry", func(t *testing.T) {
				u := u.in(t)
				u.run("docker", "tag", toolbox, "localhost:5000/toolbox:pushed")
				u.run("docker", "push", "localhost:5000/toolbox:pushed")
				u.devk("image", "pull", "localhost:5000/toolbox:pushed")
				wantIn(t, u.devk("image", "ls"), "localhost:5000/toolbox:pushed")
			})
			t.Run("files", func(t *testing.T) { testFiles(u.in(t), toolbox) })
		})
	}
}

func TestMountStringInAVM(t *testing.T) {
	for _, driver := range []string{"kvm2", "qemu"} {
		t.Run(driver, func(t *testing.T) {
			u, dir := newVMUser(t, driver), t.TempDir()
			start := func(note string, flags ...string) {
				u.devk(append([]string{"start", "--wait=none"}, flags...)...)
				u.devk("ssh", "--", "printf %s '"+note+"' >/src/note")
				wantEqual(t, "written in the node", readFile(t, filepath.Join(dir, "note")), note)
				wantEqual(t, "processes that serve it", u.run("pgrep", "--count", "-f", "^devk host-agent"), "1")
			}
			start("first", "--mount-string="+dir+":/src")
			start("while it runs")

			// The lab has its own process IDs, and this test's is the only host agent in it.
			u.run("kill", "-KILL", u.run("pgrep", "-f", "^devk host-agent"))
			u.eventually("while it runs", "devk", "ssh", "cat /src/note")
			u.run("sh", "-c", "kill -KILL $(pgrep -f '^devk (supervise|host-agent)')")
			start("after the agent and its parent were killed")

			u.devk("stop")
			u.wantNoKeepers()
			u.run("mv", dir, dir+".away")
			u.refused([]string{"start"}, 80, "GUEST_MOUNT", dir)
			u.run("mv", dir+".away", dir)
			start("after a stop")

			u.devk("delete")
			u.wantNoVM()
		})
	}
}
