package addons

import (
	"context"
	"errors"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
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

// Without packetFilter, kube-router could write no rules, and every new pod would wait for them.
func packetFilter() kernelModule {
	return kernelModule{"nft_fib_ipv4", "nft --check 'add table ip devk-test; add chain ip devk-test test; add rule ip devk-test test ct state new fib saddr type local counter reject'"}
}

func (i Installer) checkKernel(ctx context.Context, addon Addon) error {
	// What a bridge passes on gets to the firewall only through that module.
	if addon.Name == NetworkPolicy && i.Facts.Bridged {
		if err := bridgeFilter().check(ctx, addon, i.Nodes.Runners); err != nil {
			return err
		}
	}
	return addon.module.check(ctx, addon, i.Nodes.Runners)
}

func (m kernelModule) check(ctx context.Context, a Addon, runners []driver.Runner) error {
	if m.name == "" {
		return nil
	}
	for _, runner := range runners {
		_, err := shell.Output(ctx, runner, m.test)
		if _, failed := errors.AsType[*driver.ExitError](err); failed {
			return reason.AddonKernel.New("The addon {name} needs {module}, which the node's kernel lacks", "name", a.Name, "module", m.name).
				WithFix("Run `sudo modprobe {module}` on the node's host. If there is no such module, use a virtual machine: --driver=kvm2 or --driver=qemu. To do without: devk addons disable {name}",
					"module", m.name, "name", a.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
