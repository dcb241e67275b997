package lifecycle

import (
	"net/netip"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/provision"
)

func only(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }

// registryClients are the cluster's nodes and pods, and this computer where it does not come through a node.
func (c *Cluster) registryClients() []netip.Prefix {
	p := c.Profile
	if p.PublishedRegistry != 0 && !p.Routable {
		// The nodes' network is inside a VM, a rootless engine or QEMU, which picks the address that clients seem to have.
		return []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	}
	clients := []netip.Prefix{p.Kubernetes.PodCIDR}
	for _, node := range p.Nodes {
		clients = append(clients, only(node.IP))
	}
	traits := c.Driver.Traits()
	if p.PublishedRegistry != 0 || p.Routable && !c.adopts() && !traits.SharedGateway {
		clients = append(clients, only(p.Network.Addr().Next()))
	}
	if p.PublishedRegistry != 0 && !traits.SharesKernel {
		// The NAT through which a hypervisor publishes ports.
		clients = append(clients, netip.MustParsePrefix("10.0.2.0/24"))
	}
	return clients
}

// portGuard is for ports that a container publishes on the loopback. Docker before 28, and Podman,
// also let a neighbour of this computer through to them, if it has a route to the node's address.
func (s *start) portGuard(m *member) provision.Guard {
	p := s.Profile
	guard := provision.Guard{Name: "ports"}
	if !s.host.Routable || !s.Driver.Traits().SharesKernel || m.Name != p.Nodes[0].Name {
		return guard
	}
	all := p.PublishedPorts()
	for _, port := range all {
		open := slices.ContainsFunc(all, func(other driver.Port) bool { return other.NodePort == port.NodePort && !other.HostIP.IsLoopback() })
		if !open {
			guard.Ports = append(guard.Ports, port)
		}
	}
	guard.Address, guard.Clients = m.IP, []netip.Prefix{p.Network, p.Kubernetes.PodCIDR}
	return guard
}
