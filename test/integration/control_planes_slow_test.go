//go:build integration && slow

package integration

import (
	"strconv"
	"testing"
)

const inARow = 20

func TestRepeatedStartsOfThreeControlPlanes(t *testing.T) {
	for round := range inARow {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			u := newUser(t)
			if started := u.try("devk", "start", "--driver=docker", "--ha", "--wait=all"); started.code != 0 {
				t.Fatalf("%s\n%s", started.stderr, u.try("devk", "logs").stdout)
			}
		})
	}
}

// The network is as kind makes it, where an older Docker lets no container ask for an address.
func TestRepeatedRestartsOfTwoControlPlanesAsKind(t *testing.T) {
	u := newUser(t).asKind()
	u.run("docker", "network", "create", "kind")
	t.Cleanup(func() { u.sh("kind delete cluster; docker network rm kind") })
	u.typing(twoControlPlanes).sh("kind create cluster --config=-")
	u = u.with("DEVK_PROFILE=kind-kind")
	for round := range inARow {
		u.checkRestartAtSameAddresses(func() {
			if round%2 == 0 {
				u.devk("stop")
			} else {
				u.run("docker", "kill", "kind-control-plane", "kind-control-plane2")
			}
		})
	}
}
