//go:build integration

package integration

import (
	"testing"
)

// TestPleasantDay shares one cluster between the features that keep working in the background. Each subtest runs alone too.
func TestPleasantDay(t *testing.T) {
	u := newUser(t).with("DEVK_DRIVER=docker")
	u.devk("start", "--addons=ingress")
	u.loadToolbox()
	u.deployWeb()
	t.Run("names", func(t *testing.T) { testNames(u.in(t)) })
	t.Run("docker-env", func(t *testing.T) { testEngineEnv(u.in(t), "docker") })
	t.Run("podman-env", func(t *testing.T) { testEngineEnv(u.in(t), "podman") })
}
