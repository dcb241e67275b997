//go:build integration

package integration

import (
	"strings"
	"testing"
)

const twoControlPlanes = "{kind: Cluster, apiVersion: kind.x-k8s.io/v1alpha4, nodes: [{role: control-plane}, {role: control-plane}]}"

// startNeighbour runs a container that is not devk's on a network, and returns its address.
func (u user) startNeighbour(engine, network, name string, flags ...string) string {
	u.t.Helper()
	u.sh("tar -c -C / bin/busybox | " + engine + " import - localhost/neighbour")
	u.run(append(append([]string{engine, "run", "--detach", "--name=" + name, "--network=" + network}, flags...),
		"localhost/neighbour", "/bin/busybox", "sleep", "1d")...)
	u.t.Cleanup(func() { u.sh(engine + " kill " + name + " || true; " + engine + " rm --force " + name) })
	return u.run(engine, "inspect", "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", name)
}

func (u user) checkRestartAtSameAddresses(stop func()) {
	u.t.Helper()
	addresses := u.devk("node", "list")
	stop()
	u.devk("start")
	wantEqual(u.t, "the addresses", u.devk("node", "list"), addresses)
	u.kubectl("label", "namespace", "default", "--overwrite", "written=yes")
}

func TestNeighboursOnTheClustersNetwork(t *testing.T) {
	for _, engine := range engines() {
		t.Run(engine, func(t *testing.T) {
			u := newUser(t).with("DEVK_DRIVER=" + engine)
			u.devk("start", "--wait=none")
			ip := u.devk("ip")
			u.devk("stop")
			wantNotIn(t, u.startNeighbour(engine, "devk", "neighbour")+" ", ip+" ")
			u.devk("start", "--wait=none")
			wantEqual(t, "the address beside a neighbour", u.devk("ip"), ip)

			// A container can still ask for the node's address, and gets it by itself on the network of an older devk.
			u.devk("stop")
			u.startNeighbour(engine, "devk", "squatter", "--ip="+ip)
			u.devk("start")
			moved := u.devk("ip")
			wantNotIn(t, moved+" ", ip+" ")
			wantIn(t, u.kubectl("get", "nodes", "-o=wide"), moved)

			wantIn(t, u.succeed("devk", "delete").stderr, "The network devk stays", "neighbour")
			wantIn(t, u.run(engine, "exec", "neighbour", "/bin/busybox", "ip", "address"), "192.168.")
			u.run(engine, "kill", "squatter")
			u.devk("start", "--wait=none")
			wantEqual(t, "the address of the next cluster", u.devk("ip"), ip)
		})
		wantEqual(t, "left in the engine", newUser(t).leftovers(engine), "")
	}
}

func TestNodesKeepTheirAddressesAsKind(t *testing.T) {
	t.Run("on a network of devk's making", func(t *testing.T) {
		u := newUser(t).asKind()
		t.Cleanup(func() { u.sh("kind delete cluster; docker network rm kind") })
		u.typing(twoControlPlanes).sh("kind create cluster --config=-")
		u = u.with("DEVK_PROFILE=kind-kind")
		u.checkRestartAtSameAddresses(func() {
			u.devk("stop")
			u.startNeighbour("docker", "kind", "registry")
		})
	})

	t.Run("on a network of kind's making", func(t *testing.T) {
		u := newUser(t).asKind()
		u.run("docker", "network", "create", "kind")
		t.Cleanup(func() { u.sh("kind delete cluster; docker network rm kind") })
		u.startNeighbour("docker", "kind", "earlier")
		u.typing(twoControlPlanes).sh("kind create cluster --config=-")
		u = u.with("DEVK_PROFILE=kind-kind")
		// The lowest address is then free, and the engine would hand it to the first node that starts.
		u.checkRestartAtSameAddresses(func() { u.run("docker", "kill", "earlier", "kind-control-plane", "kind-control-plane2") })
		wantEqual(t, "containers", len(strings.Fields(u.run("docker", "ps", "--all", "--quiet", "--filter=label=devk.cluster"))), 2)
	})
}
