package hypervisor

import (
	"os/exec"
	"runtime"
)

// InstallCommand installs QEMU, and libvirt if it is wanted, with this computer's package manager.
func InstallCommand(withLibvirt bool) string {
	managers := []struct{ program, qemu, libvirt string }{
		{"apt", "sudo apt install qemu-system qemu-utils", " libvirt-daemon-system dnsmasq-base"},
		{"dnf", "sudo dnf install qemu-kvm qemu-img", " libvirt"},
		{"zypper", "sudo zypper install qemu qemu-tools", " libvirt"},
		{"pacman", "sudo pacman -S qemu-base", " libvirt dnsmasq"},
		{"brew", "brew install qemu", " libvirt"},
	}
	chosen := managers[0]
	if runtime.GOOS == "darwin" {
		// macOS has an apt that is something else.
		managers = managers[len(managers)-1:]
		chosen = managers[0]
	}
	for _, manager := range managers {
		if _, err := exec.LookPath(manager.program); err == nil {
			chosen = manager
			break
		}
	}
	if withLibvirt {
		return chosen.qemu + chosen.libvirt
	}
	return chosen.qemu
}
