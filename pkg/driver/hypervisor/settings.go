// Package hypervisor holds what the drivers of virtual machines have in common.
package hypervisor

import (
	"context"
	"path/filepath"
	"time"

	"devk/pkg/driver"
	"devk/pkg/driver/vmimage"
	"devk/pkg/internal/artifact/cache"
)

const (
	// emulationSlowdown is about how much longer an emulated machine takes.
	emulationSlowdown = 10
	buildTimeout      = 5 * time.Minute
)

// Settings are what a driver of virtual machines is made from.
type Settings struct {
	Store *cache.Cache
	// DiskMiB is the size of the root disk, and of each extra one.
	DiskMiB    int
	ExtraDisks int
	// Emulate runs machines without hardware virtualisation.
	Emulate bool
	// SlowBoot is added to the waits for a machine to boot.
	SlowBoot time.Duration
}

// Fetch puts all that BuildImage needs into the cache.
func (s Settings) Fetch(ctx context.Context, kit driver.Kit) error {
	_, err := vmimage.Fetch(ctx, s.Store, kit)
	return err
}

func (s Settings) slowdown() int {
	if s.Emulate {
		return emulationSlowdown
	}
	return 1
}

func (s Settings) stretch(timeout time.Duration) time.Duration {
	return driver.Host{Slowdown: s.slowdown()}.Stretch(timeout)
}

// ClusterDir has the cluster's key and a folder for each of its machines.
func ClusterDir(cluster driver.Cluster) string { return filepath.Join(cluster.Dir, "vm") }

// Dir has the files of one machine.
func Dir(machine driver.Machine) string {
	return filepath.Join(ClusterDir(machine.Cluster), machine.Name)
}
