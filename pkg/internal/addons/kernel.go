package addons

import (
	"context"
	"errors"

	"devk/pkg/driver"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/shell"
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

// Without packetQueue, kube-network-policies looks healthy and enforces nothing.
func packetQueue() kernelModule {
	return kernelModule{"nft_queue", "nft --check 'add table inet devk-test; add chain inet devk-test test; add rule inet devk-test test queue num 0'"}
}

func (a Addon) checkKernel(ctx context.Context, runners []driver.Runner) error {
	if a.module.name == "" {
		return nil
	}
	for _, runner := range runners {
		_, err := shell.Output(ctx, runner, a.module.test)
		if _, failed := errors.AsType[*driver.ExitError](err); failed {
			return reason.AddonKernel.New("The addon {name} needs {module}, which the node's kernel lacks", "name", a.Name, "module", a.module.name).
				WithFix("Run `sudo modprobe {module}` on the node's host. If there is no such module, use a virtual machine: --driver=kvm2 or --driver=qemu. To do without: devk addons disable {name}",
					"module", a.module.name, "name", a.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
