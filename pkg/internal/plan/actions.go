package plan

import "devk/pkg/internal/report/msg"

// Action is one coarse thing to do. It may look before it acts, and overlap
// its own steps, but it never chooses what is created or destroyed.
type Action interface {
	// Describe is the action's line in a dry run.
	Describe() msg.Message
}

// FetchKit puts a version's kit in the cache. BuildImage has the driver make its image too,
// and ForDriver only fetches what the driver would need for that.
type FetchKit struct {
	Version               string
	BuildImage, ForDriver bool
}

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

// ServeImages leaves the cluster's image server running on this computer.
type ServeImages struct{}

// SetProxy settles the proxy, the trusted CAs and the logins that nodes pull images with.
// With Keep, those are the ones that the nodes have, and not this computer's.
type SetProxy struct{ Keep bool }

// ConfigureNodes brings keys, files and images on the nodes up to date, and starts their kubelets.
type ConfigureNodes struct{}

// UndoRestore takes back a restore that was cut short.
type UndoRestore struct{}

// BringUp takes the cluster from configured nodes to a usable one. Its parts share one time limit and one watch for crashes.
type BringUp struct{ Parts Graph }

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
	// Optional addons are not waited for.
	Optional bool
	// OnlyIfMissing leaves a folder's objects alone once they are there.
	OnlyIfMissing bool
	// Destroys lists the data of the objects that have left a folder.
	Destroys []string
}

// RemoveAddon removes an addon that a setting has turned off, if it is there.
type RemoveAddon struct{ Name string }

// SaveBaseline keeps what a reset goes back to.
type SaveBaseline struct{}

// AwaitUsable waits for the conditions that the user has asked for.
type AwaitUsable struct{}

// TrustSettings forgets the tuning to go back to.
type TrustSettings struct{}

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
type UpgradeNode struct{ Node, Version string }

// SaveSnapshot copies objects, volumes and images while pods are frozen.
type SaveSnapshot struct{ Name string }

// RestoreSnapshot puts a snapshot in place of the cluster's objects and volumes.
type RestoreSnapshot struct{ Name string }

// AwaitWorkloads waits until the pods that were ready in a snapshot are ready, and status and Services have followed them.
type AwaitWorkloads struct{ Snapshot string }

// Reset drops the cluster's objects and volumes.
type Reset struct{}
