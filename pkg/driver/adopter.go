package driver

import (
	"context"
	"net/netip"
)

// Adopter is a Driver for hosts that exist already. They have no network or image
// of devk's. Create installs the kit on one, Start and Stop act on Kubernetes
// there, and Remove leaves the host as it was found. A host with nothing of the
// cluster's on it is Missing, and one that cannot be reached is an error.
type Adopter interface {
	// Examine describes a host, and changes nothing.
	Examine(ctx context.Context, machine Machine) (Facts, error)
}

// Facts describe a host that exists already.
type Facts struct {
	// Arch is amd64 or arm64.
	Arch string
	// IP and IPv6 are the addresses at which other nodes reach the host. It may have no IPv6.
	IP, IPv6 netip.Addr
	// UserNamespace is true when the host's root is not the kernel's root.
	UserNamespace bool
}

// Login says how to reach a host by SSH. What is left out comes from the
// driver's options, and then from the user's SSH configuration.
type Login struct {
	// Address is a name or an IP address.
	Address string `json:"Address,omitempty"`
	Port    uint16 `json:"Port,omitempty"`
	User    string `json:"User,omitempty"`
	KeyFile string `json:"KeyFile,omitempty"`
	// Bastion is a host to go through, as [USER@]HOST[:PORT].
	Bastion string `json:"Bastion,omitempty"`
}
