//go:build integration

package drivers

import (
	"os"
	"testing"

	"devk/pkg/driver/drivertest"
)

func conform(t *testing.T, name string) {
	if os.Getenv("LAB") == "" {
		t.Fatal("this test starts machines, so it runs only in test/integration/lab")
	}
	definition, err := BuiltIn().Find(name)
	if err != nil {
		t.Fatal(err)
	}
	drivertest.Run(t, drivertest.Open(t, definition, map[string]string{"accel": drivertest.Accelerator()}))
}

func TestDocker(t *testing.T) { conform(t, "docker") }

func TestPodman(t *testing.T) { conform(t, "podman") }
