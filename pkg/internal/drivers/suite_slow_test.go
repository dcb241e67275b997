//go:build integration && slow

package drivers

import "testing"

func TestQEMU(t *testing.T) { conform(t, "qemu") }
func TestKVM2(t *testing.T) { conform(t, "kvm2") }
