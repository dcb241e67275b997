package addons

import (
	"context"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/shell"
)

// kernelModule is what an addon needs of a node's kernel, which under a container is the host's.
type kernelModule struct {
	name string
	// test is a script that fails without the module, and changes nothing.
	test string
}

func bridgeFilter() kernelModule {
	return kernelModule{"br_netfilter", "[ -e /proc/sys/net/bridge/bridge-nf-call-iptables ]"}
}

// Without packetFilter, the node agent could write no rules, and policies would have no effect.
func packetFilter() kernelModule {
	const rules = "add table inet devk-test; add chain inet devk-test test; add rule inet devk-test test ct state new drop"
	return kernelModule{"nft_ct", "nft --check '" + rules + "'"}
}

// Only rules on a bridge's own ports can tell its pods apart.
func bridgeTables() kernelModule {
	const rules = "add table bridge devk-test; add chain bridge devk-test test { type filter hook prerouting priority -200; }"
	return kernelModule{"nft_meta_bridge", "nft --check '" + rules + "'"}
}

// The tests of tunnels and packetHooks make their links in a network namespace that ends with them.
func tunnels() kernelModule {
	return kernelModule{"vxlan", "unshare --net ip link add test type vxlan id 1 dstport 4789"}
}

// packetHooks is where eBPF programs attach to a link.
func packetHooks() kernelModule {
	return kernelModule{"sch_ingress", "unshare --net tc qdisc add dev lo clsact"}
}

// checkKernel asks each node once, since every start does this.
func (i Installer) checkKernel(ctx context.Context, addon Addon) error {
	if len(addon.modules) == 0 {
		return nil
	}
	var script string
	for _, module := range addon.modules {
		script += module.namedIfMissing()
	}
	// What a bridge passes on gets to the firewall only through that module.
	if addon.Name == NetworkPolicy && i.Facts.Bridged {
		script = bridgeFilter().namedIfMissing() + script + bridgeTables().namedIfMissing()
	}
	for _, runner := range i.Nodes.Runners {
		missing, err := shell.Output(ctx, runner, script)
		if err != nil {
			return err
		}
		if missing == "" {
			continue
		}
		lack := reason.AddonKernel.New("The addon {name} needs {module}, which the node's kernel lacks",
			"name", addon.Name, "module", missing)
		if state.IsWholeNetwork(addon.Name) {
			return lack.WithFix("Run `sudo modprobe {module}` on the node's host. If there is no such module, "+
				"use a virtual machine: --driver=kvm2 or --driver=qemu.", "module", missing)
		}
		return lack.WithFix("Run `sudo modprobe {module}` on the node's host. If there is no such module, "+
			"use a virtual machine: --driver=kvm2 or --driver=qemu. To do without: devk addons disable {name}",
			"module", missing, "name", addon.Name)
	}
	return nil
}

func (m kernelModule) namedIfMissing() string {
	return m.test + " >/dev/null || { echo " + m.name + "; exit; }\n"
}
