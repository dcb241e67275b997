//go:build integration

package integration

import (
	"testing"
)

// TestPleasantDay shares one cluster between the features that keep working in the background. Each subtest runs alone too.
func TestPleasantDay(t *testing.T) {
	u := newUser(t).with("DEVK_DRIVER=docker")
	wantIn(t, u.succeed("devk", "addons", "disable", "storage-provisioner").stderr, "no cluster devk yet")
	u.devk("start", "--addons=ingress", "--insecure-registry="+serviceRegistry)
	wantEqual(t, "storage classes, after a disable ahead of the start", u.kubectl("get", "storageclasses", "--output=name"), "")
	u.loadToolbox()
	u.deployWeb()
	t.Run("names", func(t *testing.T) { testNames(u.in(t)) })
	t.Run("docker-env", func(t *testing.T) { testEngineEnv(u.in(t), "docker") })
	t.Run("podman-env", func(t *testing.T) { testEngineEnv(u.in(t), "podman") })
	t.Run("nodes resolve Services", func(t *testing.T) { testNodesResolveServices(u.in(t)) })
	t.Run("SSH", func(t *testing.T) { testSSHToAContainer(u.in(t)) })
	t.Run("it comes back", func(t *testing.T) { testItComesBack(u.in(t)) })
}
