package plan

import "devk/pkg/internal/report/msg"

// Action is one coarse thing to do. It may look before it acts, and overlap
// its own steps, but it never chooses what is created or destroyed.
type Action interface {
	// Describe is the action's line in a dry run.
	Describe() msg.Message
}

// InstallBundle puts the goal's bundle in the cache. Images lists the versions whose node images the driver is about to make.
type InstallBundle struct {
	Name   string
	Images []string
}

// FetchOrigin gets the snapshot that the cluster is created from, and checks all of it.
type FetchOrigin struct{ Name string }

// FetchKit puts a version's kit in the cache. BuildImage has the driver make its image too,
// and ForDriver only fetches what the driver would need for that.
type FetchKit struct {
	Version               string
	BuildImage, ForDriver bool
}

// ForwardPorts has the host agent serve a node's published ports on this computer, since the engine's loopback is another's.
type ForwardPorts struct{ Node string }

// FetchAgent puts the node agent's program in the cache.
type FetchAgent struct{}

// FetchAddon puts an addon's images in the cache. If it is Optional, a failure is a warning.
type FetchAddon struct {
	Name     string
	Optional bool
}

// AssignAddresses saves the profile with an address for every node. With Network, it makes the cluster's network if that is missing.
type AssignAddresses struct{ Network bool }

// CreateMachine makes a node's machine, boots it and connects to it.
type CreateMachine struct{ Node, Roles string }

// StartMachine boots a node's machine and connects to it.
type StartMachine struct{ Node string }

// KeepMachine connects to a machine that runs, and gives it its CPUs and memory.
type KeepMachine struct{ Node string }

// ReconfigureMachine shuts a node's machine down, and boots it with its new ports and mounts. Its files stay.
type ReconfigureMachine struct{ Node string }

// LearnAddresses saves the addresses that an engine has given the nodes.
type LearnAddresses struct{}

// ShareFolders has the host agent share the profile's mounts with a virtual machine. A container has them from its engine.
type ShareFolders struct{ Node string }

// ProbeRoutes finds out whether this computer reaches the nodes at their own addresses, once all machines are up.
type ProbeRoutes struct{}

// PlaceImageServer chooses where the image server will listen, so that nodes can be told before it runs.
// With Renew, a server that was started with another proxy, cache or engine is replaced.
type PlaceImageServer struct{ Renew bool }

// EndImageServer ends the cluster's image server, if one runs.
type EndImageServer struct{}

// ServeImages leaves the cluster's image server running on this computer.
type ServeImages struct{}

// HookPods has the API server tell the image server of each new pod.
type HookPods struct{}

// UnhookPods undoes HookPods.
type UnhookPods struct{}

// ExposeRegistry makes the registry addon answer on this computer's loopback.
type ExposeRegistry struct {
	// Announce tells the user the registry's address.
	Announce bool
	// Optional makes a failure a warning.
	Optional bool
}

// SetProxy settles the proxy, the trusted CAs and the logins that nodes pull images with.
// With Keep, those are the ones that the nodes have, and not this computer's.
type SetProxy struct{ Keep bool }

// RecoverKeys takes the certificate authorities back from a control plane, since the profile has lost them.
type RecoverKeys struct{}

// IssueCertificates makes the keys and certificates that are missing, near their end or for another address.
type IssueCertificates struct{}

// InstallRelease gives a node the programs and images of its version, in place of those that its machine has.
type InstallRelease struct{ Node, Version string }

// ConfigureNodes brings the files on the nodes up to date, and starts their kubelets.
type ConfigureNodes struct {
	// FreeStaged also frees what a restore that was cut short has copied on a node.
	FreeStaged bool
}

// ConfigureForAddons is the part of ConfigureNodes that follows from the profile's enabled addons.
type ConfigureForAddons struct{}

// SupplyImages gives new nodes the images of bundles and of the named addons, and gives every node
// what image commands have loaded in its absence.
type SupplyImages struct{ Addons []string }

// UndoRestore takes back a restore that was cut short.
type UndoRestore struct{}

// BringUp takes the cluster from configured nodes to a usable one. Its parts share one time limit and one watch for crashes.
type BringUp struct{ Parts Graph }

// ChangeAddons connects to a running cluster, saves the profile, and runs its parts within one time limit.
type ChangeAddons struct{ Parts Graph }

// FinishKubeadm runs the phases of kubeadm that write to the API server.
type FinishKubeadm struct{}

// Uncordon lets a node take pods again after a removal that was called off.
type Uncordon struct{ Node string }

// JoinEtcd adds a node to etcd.
type JoinEtcd struct{ Node string }

// JoinWorkers adds nodes that run no control plane.
type JoinWorkers struct{ Nodes []string }

// InstallAddon brings an addon's objects up to date.
type InstallAddon struct {
	Name string
	// Named addons are applied even if they have not changed.
	Named bool
	// Refresh has an addon applied again and awaited, with no line of progress, since its objects depend on another that has changed.
	Refresh bool
	// Optional addons are not waited for.
	Optional bool
	// OnlyIfMissing leaves a folder's objects alone once they are there.
	OnlyIfMissing bool
	// NewNodes is true if every node is as it was made, and so has the images that its kit came with.
	NewNodes bool
	// Destroys lists the data of the objects that have left a folder.
	Destroys []string
}

// RemoveAddon removes an addon's objects.
type RemoveAddon struct {
	Name string
	// Named is true if the user has asked for this removal. Any other is silent, and skips an addon that is not installed.
	Named bool
	// Destroys lists the data of others that goes with the addon's objects.
	Destroys []string
}

// SaveBaseline keeps what a reset goes back to.
type SaveBaseline struct{}

// AwaitUsable waits for the conditions that the user has asked for.
type AwaitUsable struct{}

// ConfirmSettings forgets the last good settings, since the cluster is usable with the new ones.
type ConfirmSettings struct{}

// RemoveNode takes a node out of the cluster, and removes its machine unless that is given up.
type RemoveNode struct {
	Node          string
	Drain, GiveUp bool
	// Destroys lists the node's data. With OnlyListed, the action fails if it finds more.
	Destroys   []string
	OnlyListed bool
}

// BackUpEtcd saves etcd's database in the profile's folder.
type BackUpEtcd struct{}

// UpgradeNode replaces a node's programs, and waits until they work.
type UpgradeNode struct {
	Node, Version string
	// HasRelease is true if the node has that release already, and only gets locally built programs.
	HasRelease bool
}

// SaveSnapshot copies objects, volumes and images while pods are frozen.
type SaveSnapshot struct{ Name string }

// RestoreSnapshot puts a snapshot in place of the cluster's objects and volumes.
type RestoreSnapshot struct{ Name string }

// AwaitWorkloads waits until the pods that were ready in a snapshot are ready, and status and Services have followed them.
type AwaitWorkloads struct{ Snapshot string }

// Reset drops the cluster's objects and volumes.
type Reset struct {
	// ToBaseline puts the saved baseline in their place. Otherwise Kubernetes is set up again on an empty etcd.
	ToBaseline bool
	// ToOrigin gives that etcd, and the volumes, the snapshot that the cluster was created from.
	ToOrigin bool
}
