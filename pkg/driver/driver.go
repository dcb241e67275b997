// Package driver says what devk needs from whatever provides its machines.
package driver

import (
	"context"
	"io"
	"io/fs"
	"net/netip"
	"time"
)

// Driver provides machines. Every method is safe to repeat, and none touches
// what the cluster's owner did not create.
type Driver interface {
	// Traits describes the driver without reaching for anything.
	Traits() Traits
	// Probe checks that the driver can work here, and describes its host.
	Probe(ctx context.Context) (Host, error)

	// HasImage reports whether BuildImage has already run for the kit.
	HasImage(ctx context.Context, kit Kit) (bool, error)
	// BuildImage makes what all machines of one kit are created from.
	BuildImage(ctx context.Context, kit Kit) error
	// RemoveImages undoes BuildImage for every kit that no machine uses.
	RemoveImages(ctx context.Context) error

	// EnsureNetwork returns the subnet of the cluster's network. If there is no
	// network yet, it creates one on the first candidate that is free.
	EnsureNetwork(ctx context.Context, cluster Cluster, candidates []netip.Prefix) (netip.Prefix, error)
	// RemoveCluster removes the network and all machines, given only their owner.
	RemoveCluster(ctx context.Context, cluster Cluster) error

	// Validate refuses a machine that Create could not make, and changes nothing.
	// The machine has no address yet.
	Validate(ctx context.Context, machine Machine) error
	// Create makes the machine if it is missing. It may leave it running.
	Create(ctx context.Context, machine Machine, kit Kit) error
	// Start boots the machine with its current CPUs, memory and ports. It does not wait
	// for the operating system.
	Start(ctx context.Context, machine Machine) error
	// Inspect reports what the machine is doing now.
	Inspect(ctx context.Context, machine Machine) (Status, error)
	// Stop shuts the machine down cleanly, and kills it after a timeout.
	Stop(ctx context.Context, machine Machine) error
	// Kill cuts the machine's power.
	Kill(ctx context.Context, machine Machine) error
	// Remove deletes the machine and its disks.
	Remove(ctx context.Context, machine Machine) error

	// Connect returns a runner once the machine can run commands.
	Connect(ctx context.Context, machine Machine) (Runner, error)
	// Console writes the machine's boot output, as far as it has any.
	Console(ctx context.Context, machine Machine, out io.Writer) error
}

// Fetcher is a Driver whose BuildImage needs more from the network than the kit.
type Fetcher interface {
	// Fetch puts that into the cache. It works whether or not Probe passes.
	Fetch(ctx context.Context, kit Kit) error
}

// Reconfigurer is a Driver whose machines keep the ports and mounts that they were created with.
type Reconfigurer interface {
	// Reconfigure gives a stopped machine its current ones, and keeps all of its files.
	Reconfigure(ctx context.Context, machine Machine) error
}

// DiskKeeper is a Driver whose machines can be Missing while their disks are still there. With any other driver, a missing
// machine has lost its data.
type DiskKeeper interface {
	// HasDisk reports whether Create would find the data of a machine that is missing.
	HasDisk(ctx context.Context, machine Machine) (bool, error)
}

// Freezer is a Driver whose machines can stand still for hours, and then have the right time.
type Freezer interface {
	// Freeze leaves a running machine Paused.
	Freeze(ctx context.Context, machine Machine) error
	// Thaw lets a machine run on, and fails if the machine is not Paused.
	Thaw(ctx context.Context, machine Machine) error
}

// Traits are the differences between drivers that other code may act on.
type Traits struct {
	// SharesKernel is true for containers: CPUs and memory are limits that can
	// be left off, and the kernel's settings are the host's.
	SharesKernel bool
	// SingleNode is true where machines cannot reach each other.
	SingleNode bool
	// SharedGateway is true where containers on the host's other networks reach
	// machines from the gateway's address, and so cannot be told from the host.
	SharedGateway bool
	// JoinsNetworks is true if a cluster can be on a network that others share. EnsureNetwork then
	// gets no candidates, a machine may get another IP than it asks for, and RemoveCluster leaves the network.
	JoinsNetworks bool
	// RestartsMachines is true if machines with AutoRestart come back by themselves after a restart of this computer.
	RestartsMachines bool
	// FirstSubnet is where the search for a free subnet begins.
	FirstSubnet netip.Prefix
}

// Host is the computer that machines will run on.
type Host struct {
	// ID identifies the provider of a Locator.
	ID string
	// Arch is amd64 or arm64.
	Arch      string
	CPUs      int
	MemoryMiB int
	// Remote is the host's name when it is not the computer, or the container, that devk runs in.
	// devk then forwards what the driver publishes on the host's loopback to its own.
	Remote string
	// Routable is true when this computer can reach machines at their own IP.
	Routable bool
	// FiltersLink is true when a firewall between machines may drop what is not from their own addresses.
	FiltersLink bool
	// UserNamespace is true when a machine's root is not the kernel's root.
	UserNamespace bool
	// Slowdown multiplies timeouts, for emulated machines. Zero means one.
	Slowdown int
	// SlowBoot is how much longer a machine may take to boot, as through firmware.
	SlowBoot time.Duration
	// Pulls is nil unless the provider has a proxy or mirrors of its own.
	Pulls *PullSettings
}

// PullSettings say how a container engine reaches registries. devk and the nodes use them where the user has set none.
type PullSettings struct {
	// HTTPProxy and HTTPSProxy are URLs with no login. NoProxy has the form of the variable NO_PROXY.
	HTTPProxy, HTTPSProxy, NoProxy string
	// HTTPSProxyHasLogin is true if the engine logs in to that proxy, with a login that it does not reveal.
	HTTPSProxyHasLogin bool
	// HubMirrors are the URLs of registries that stand in for Docker Hub.
	HubMirrors []string
}

// Stretch scales a timeout to the host's speed.
func (h Host) Stretch(timeout time.Duration) time.Duration {
	return timeout * time.Duration(max(1, h.Slowdown))
}

// Kit is the software of a node, for one Kubernetes version and architecture.
type Kit interface {
	// ID changes whenever the content does. It is a valid image tag and file name.
	ID() string
	Arch() string
	// WriteRoot writes the root file system as a tar archive, with overlay on top.
	WriteRoot(out io.Writer, overlay fs.FS) error
	// WritePrograms writes what WriteRoot has besides an operating system: the
	// programs, and devk's own files for every node.
	WritePrograms(out io.Writer) error
	// WriteImages writes Kubernetes' images as an OCI archive.
	WriteImages(out io.Writer) error
}
