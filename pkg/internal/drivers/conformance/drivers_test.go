//go:build integration

package conformance

import (
	"testing"

	"devk/pkg/internal/drivers"
)

func conform(t *testing.T, name string) {
	store, kit := Lab(t)
	entry, err := drivers.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	Run(t, entry.Open(store, map[string]string{"accel": Accelerator()}), kit, AwkwardDir(t))
}

func TestDocker(t *testing.T) { conform(t, "docker") }
func TestPodman(t *testing.T) { conform(t, "podman") }
