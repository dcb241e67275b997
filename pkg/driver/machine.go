package driver

import "net/netip"

// Cluster identifies the machines and the network of one profile.
type Cluster struct {
	Name string
	// Owner tells clusters of one name apart. Drivers label all they create with it.
	Owner string
	// Dir is the profile's folder. It may not exist yet, or any more.
	Dir string
	// Network names a network that others share, for a driver with the trait JoinsNetworks.
	// It is empty if the cluster has a network of its own.
	Network string
}

// Machine is what a node should be.
type Machine struct {
	Cluster Cluster
	Name    string
	// IP is, for an Adopter, the address that the user chose, if any. So is IPv6.
	IP, IPv6 netip.Addr
	// KeepsIP is true of a machine that cannot work at another address. A driver with the trait
	// JoinsNetworks gives any other machine a free address if its own is taken, and reports that in its Status.
	KeepsIP bool
	Subnet  netip.Prefix
	// Login is for an Adopter.
	Login Login
	// Etcd is true of a machine that runs etcd.
	Etcd bool
	// CPUs and MemoryMiB are zero for no limit.
	CPUs      int
	MemoryMiB int
	// APIPort is the port of the API server inside the machine, or zero for none.
	APIPort uint16
	// ListenAddress is where the API server is published, if it has to be.
	ListenAddress netip.Addr
	Ports         []Port
	// Mounts are given only to drivers whose machines share the kernel.
	Mounts []Mount
	// DNSSearch has the domains that a container searches in place of this computer's, or "." for none.
	DNSSearch []string
	// Labels are for other tools to find the machine by.
	Labels map[string]string
	// Env has variables, as NAME=VALUE, for the commands that other tools run in a container.
	Env []string
	// AutoRestart has an engine bring a container back when the engine itself restarts, unless the container was stopped.
	// Start brings a container that exists in line with it, where the engine can change that.
	AutoRestart bool
}

// Mount shows a folder of this computer in a machine. Both paths are absolute.
type Mount struct {
	Host     string `json:"Host"`
	Node     string `json:"Node"`
	ReadOnly bool   `json:"ReadOnly,omitempty"`
	// Propagation is rslave or rshared if later mounts inside the folder should show, or empty.
	Propagation string `json:"Propagation,omitempty"`
}

// Port publishes a machine's port on the host.
type Port struct {
	HostIP netip.Addr `json:"HostIP"`
	// HostPort is zero for any free port.
	HostPort uint16 `json:"HostPort"`
	NodePort uint16 `json:"NodePort"`
	Protocol string `json:"Protocol"`
}

// State is a machine's place in its life cycle.
type State string

// The states of a machine.
const (
	Missing State = "Nonexistent"
	Stopped State = "Stopped"
	Paused  State = "Paused"
	Running State = "Running"
)

// Status is what a machine is doing.
type Status struct {
	State State
	// APIAddress is the host:port at which this computer reaches the API server
	// of a running machine.
	APIAddress string
	// IP is the address of a running machine, for a driver with the trait JoinsNetworks.
	IP netip.Addr
	// SSH is set for a running machine that is reached by SSH.
	SSH *SSHAccess
}

// SSHAccess says how to log in to a machine.
type SSHAccess struct {
	// Address is a host:port.
	Address string
	User    string
	KeyFile string
	// HostKey is the machine's public key, as in an authorized_keys file.
	HostKey string
}
