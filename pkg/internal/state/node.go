package state

import (
	"net/netip"
	"slices"

	"devk/pkg/config"
	"devk/pkg/internal/report/reason"
)

// Node is one machine of the cluster: what the user asked for, and how far it has come.
type Node struct {
	config.NodeSpec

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
	// DataGivenUp is true once the user has asked to remove the node, or agreed that it is made anew with no data.
	// It is cleared when the node is up again.
	DataGivenUp bool `json:"DataGivenUp,omitempty"`
	// Outdated is true of a machine that has yet to get its current ports and mounts.
	Outdated bool `json:"Outdated,omitempty"`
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

// Addresses lists the node's own, IPv4 first.
func (n Node) Addresses() []netip.Addr {
	return slices.DeleteFunc([]netip.Addr{n.IP, n.IPv6}, func(address netip.Addr) bool { return !address.IsValid() })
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

// StaticPods names those of the node's roles, each before those that depend on it.
func (n Node) StaticPods() (pods []string) {
	if n.Etcd {
		pods = append(pods, "etcd")
	}
	if n.ControlPlane {
		pods = append(pods, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	}
	return pods
}
