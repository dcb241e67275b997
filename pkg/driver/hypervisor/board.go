package hypervisor

// TranslationCacheMiB is room for the code that an emulator generates. Kubernetes
// fills QEMU's default of 1 GiB as it starts, and all is then translated again.
const TranslationCacheMiB = 2048

// Board is the hardware of a machine, in QEMU's names.
type Board struct{ Arch, Machine, EmulatedCPU string }

// BoardOf returns the board for amd64 or arm64.
func BoardOf(arch string) Board {
	if arch == "arm64" {
		return Board{"aarch64", "virt", "cortex-a72"}
	}
	// x86-64-v2, which many images need, and no more to emulate than that.
	return Board{"x86_64", "q35", "Nehalem"}
}

// ClockArgs are QEMU's arguments for the clock of a node. An emulated one with a single
// CPU counts instructions, so that no timeout in it runs out however busy the host is.
// QEMU could count for several CPUs only by running them in turns.
func (s Settings) ClockArgs(cpus int) []string {
	if !s.Emulate || cpus != 1 {
		return nil
	}
	return []string{"-icount", "shift=0,sleep=on"}
}
