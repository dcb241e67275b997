package profile

import (
	"net/netip"
	"slices"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/reason"
)

// MaxNodes bounds a cluster. Each node also needs a /24 of the pod range.
const MaxNodes = 1000

// Node is one machine of the cluster: what the user asked for, and how far it has come.
type Node struct {
	NodeSpec

	IP   netip.Addr `json:"IP,omitzero"`
	IPv6 netip.Addr `json:"IPv6,omitzero"`
	// Slot numbers the node's share of the pod range.
	Slot int `json:"Slot,omitempty"`
	// Version is what the node should run. Installed is what it has, or empty during an upgrade.
	Version   string `json:"KubernetesVersion"`
	Installed string `json:"Installed,omitempty"`
	// BornWith is the version of the kit that the machine was made from.
	BornWith string `json:"BornWith,omitempty"`
	// Built has the digest of each locally built program that stands in for the release's, by name.
	Built map[string]string `json:"Built,omitempty"`
	// Peers are the members that the node's etcd first started with, as NAME=URL.
	Peers []string `json:"EtcdPeers,omitempty"`
	// Founder is true of the nodes that the cluster was created with.
	Founder bool `json:"Founder,omitempty"`
	// Joined is set once the node is a full member.
	Joined  bool    `json:"Joined,omitempty"`
	Removal Removal `json:"Removal,omitempty"`
	// Cordoned is true if devk may have cordoned the node, and has yet to let it take pods again.
	Cordoned bool `json:"Cordoned,omitempty"`
}

// Removal is how far a node is on its way out.
type Removal string

// The stages of a removal. A plan lasts only as long as its command, and is never saved.
const (
	Planned Removal = "planned"
	Begun   Removal = "begun"
)

// Leaving reports whether the node is to be removed.
func (n Node) Leaving() bool { return n.Removal != "" }

// Core reports whether the API server depends on the node.
func (n NodeSpec) Core() bool { return n.ControlPlane || n.Etcd }

// Addresses lists the node's own, IPv4 first.
func (n Node) Addresses() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{n.IP, n.IPv6}, func(address netip.Addr) bool { return !address.IsValid() })
}

// NodeSpec is what a cluster file can say of a node.
type NodeSpec struct {
	Name         string `json:"Name"`
	ControlPlane bool   `json:"ControlPlane"`
	Etcd         bool   `json:"Etcd"`
	Worker       bool   `json:"Worker"`
	// Login is for a host that exists already.
	Login driver.Login `json:"Login,omitzero"`
	// InternalAddresses are the node's own, at most one of each family. Those left out are found or chosen.
	InternalAddresses []netip.Addr      `json:"InternalAddresses,omitempty"`
	Labels            map[string]string `json:"Labels,omitempty"`
	Taints            []Taint           `json:"Taints,omitempty"`
	// Components are by the names that --extra-config takes. The kubelet has no Mounts, and kube-proxy is the same on all nodes.
	Components map[string]Component `json:"Components,omitempty"`
}

// Taint is a Kubernetes taint.
type Taint struct {
	Key    string `json:"Key"`
	Value  string `json:"Value,omitempty"`
	Effect string `json:"Effect"`
}

// Component is what one node adds to one of Kubernetes' components.
type Component struct {
	Args map[string]string `json:"Args,omitempty"`
	Env  map[string]string `json:"Env,omitempty"`
	// Mounts show the node's paths (Host) inside the component's container (Node).
	Mounts []driver.Mount `json:"Mounts,omitempty"`
}

// The roles of a node.
const (
	ControlPlaneRole = "control-plane"
	EtcdRole         = "etcd"
	WorkerRole       = "worker"
)

// Roles lists the node's roles.
func (n NodeSpec) Roles() []string {
	var roles []string
	for role, has := range map[string]bool{ControlPlaneRole: n.ControlPlane, EtcdRole: n.Etcd, WorkerRole: n.Worker} {
		if has {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return roles
}

// RoleList is Roles as one word.
func (n NodeSpec) RoleList() string { return strings.Join(n.Roles(), ",") }

// InternalAddress returns the address of one family that the user chose, if any.
func (n NodeSpec) InternalAddress(v6 bool) netip.Addr {
	if i := slices.IndexFunc(n.InternalAddresses, func(address netip.Addr) bool { return address.Is6() == v6 }); i >= 0 {
		return n.InternalAddresses[i]
	}
	return netip.Addr{}
}

// Node returns the named node, or the first for an empty name.
func (p *Profile) Node(name string) (Node, error) {
	for _, node := range p.Nodes {
		if name == "" || node.Name == name || node.Name == p.Name+"-"+name {
			return node, nil
		}
	}
	return Node{}, reason.NotFound.New("The cluster {profile} has no node \"{name}\"", "profile", p.Name, "name", name).
		WithFix("Run: {command}", "command", "devk node list -p "+p.Name)
}
