//go:build integration && slow

package virtualbox

import (
	"testing"

	"devk/pkg/internal/drivers/conformance"
)

// The disks are converted to VDI and booted through EFI, but by QEMU.
func TestConformanceOnTheStandIn(t *testing.T) {
	store, kit := conformance.Lab(t)
	d, state := useStandIn(t, "linux")
	d.Store, d.Emulate = store, true
	state.change(t, func(s *standIn) { s.Boots = true })
	conformance.Run(t, d, kit, conformance.AwkwardDir(t))
	if err := d.RemoveImages(t.Context()); err != nil {
		t.Error(err)
	}
	wantNothingLeft(t, state)
}
