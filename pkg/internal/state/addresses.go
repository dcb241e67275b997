package state

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"net/netip"
	"slices"

	"devk/pkg/config"
	"devk/pkg/internal/report/reason"
)

// The size of each node's share of the pod ranges.
const (
	podBits   = 24
	podBitsV6 = 64
)

// PodRanges lists the cluster's ranges of pod addresses, IPv4 first.
func (k Kubernetes) PodRanges() []netip.Prefix { return k.inUse(k.PodCIDR, k.PodCIDRv6) }

// ServiceRanges lists the cluster's ranges of Service addresses, IPv4 first.
func (k Kubernetes) ServiceRanges() []netip.Prefix { return k.inUse(k.ServiceCIDR, k.ServiceCIDRv6) }

// PodRangesOf lists one node's share of PodRanges.
func (k Kubernetes) PodRangesOf(node Node) []netip.Prefix {
	v4, v6 := k.PodCIDR.Addr().As4(), k.PodCIDRv6.Addr().As16()
	binary.BigEndian.PutUint32(v4[:], binary.BigEndian.Uint32(v4[:])+uint32(node.Slot)<<(32-podBits))
	binary.BigEndian.PutUint64(v6[:], binary.BigEndian.Uint64(v6[:])+uint64(node.Slot))
	return k.inUse(netip.PrefixFrom(netip.AddrFrom4(v4), podBits), netip.PrefixFrom(netip.AddrFrom16(v6), podBitsV6))
}

func (k Kubernetes) inUse(v4, v6 netip.Prefix) []netip.Prefix {
	if k.DualStack {
		return []netip.Prefix{v4, v6}
	}
	return []netip.Prefix{v4}
}

func (k Kubernetes) nodeRoom() int {
	room := min(config.MaxNodes, 1<<(podBits-k.PodCIDR.Bits()))
	if k.DualStack {
		room = min(room, 1<<(podBitsV6-k.PodCIDRv6.Bits()))
	}
	return room
}

// NeedsVirtualIP reports whether the control planes share an address.
func (p *Profile) NeedsVirtualIP() bool {
	return p.VirtualIP.IsValid() || p.Kubernetes.Endpoint.IsValid() || Count(p.Nodes, func(node Node) bool { return node.ControlPlane }) > 1
}

// Place gives the nodes and the control planes' endpoint addresses in a subnet
// that devk owns. A node that has one there keeps it.
func (p *Profile) Place(subnet netip.Prefix) error {
	reserved := ServiceAddresses(subnet)[0].Prev()
	if p.NeedsVirtualIP() {
		p.VirtualIP = cmp.Or(p.Kubernetes.Endpoint, reserved)
	}
	if err := checkUsable(p.VirtualIP, subnet); err != nil {
		return err
	}
	taken := map[netip.Addr]bool{p.VirtualIP: true}
	for i := range p.Nodes {
		node := &p.Nodes[i]
		chosen := node.InternalAddress(false)
		if i == 0 && node.Founder && node.Slot == 0 {
			chosen = cmp.Or(chosen, p.StaticIP)
		}
		if err := checkUsable(chosen, subnet); err != nil {
			return err
		}
		if node.IP = cmp.Or(chosen, node.IP); !subnet.Contains(node.IP) {
			node.IP = netip.Addr{}
		} else if taken[node.IP] {
			return reason.Usage.New("The address {ip} of {name} is taken in the cluster", "ip", node.IP.String(), "name", node.Name).WithFix("Choose another address.")
		}
		taken[node.IP] = true
	}
	// The gateway has the first address.
	next := subnet.Addr().Next().Next()
	for i := range p.Nodes {
		node := &p.Nodes[i]
		for ; !node.IP.IsValid(); next = next.Next() {
			if !next.Less(reserved) {
				return reason.Usage.New("The subnet {subnet} has no address left for {name}", "subnet", subnet.String(), "name", node.Name).
					WithFix("Create the cluster with a larger --subnet.")
			}
			if !taken[next] {
				node.IP = next
			}
		}
		if p.Kubernetes.DualStack {
			node.IPv6 = cmp.Or(node.InternalAddress(true), uniqueLocal(node.IP))
		}
	}
	p.Network = subnet
	return nil
}

// PlaceOnShared is Place for a network that gives nodes their addresses itself, from its bottom up.
// The control planes' endpoint lies near the top, where the cluster's name puts it unless that is taken.
func (p *Profile) PlaceOnShared(subnet netip.Prefix, taken []netip.Addr) error {
	if p.Network = subnet; !p.NeedsVirtualIP() {
		return nil
	}
	if p.VirtualIP = cmp.Or(p.Kubernetes.Endpoint, p.VirtualIP); !p.Kubernetes.Endpoint.IsValid() && !subnet.Contains(p.VirtualIP) {
		const spread = 64
		p.VirtualIP = ServiceAddresses(subnet)[0].Prev()
		for skip := int(crc32.ChecksumIEEE([]byte(p.Name+p.Owner)) % spread); skip > 0 || slices.Contains(taken, p.VirtualIP); skip-- {
			p.VirtualIP = p.VirtualIP.Prev()
		}
	}
	return checkUsable(p.VirtualIP, subnet)
}

// TakeAddress records the one that a shared network has given a node.
func (p *Profile) TakeAddress(node *Node, address netip.Addr) error {
	switch {
	case !address.IsValid():
		return reason.NoAddress.New("The network {network} has given {name} no IPv4 address", "network", p.SharedNetwork, "name", node.Name)
	case node.IP != address && node.Joined && node.Etcd && Count(p.Nodes, func(node Node) bool { return node.Etcd }) > 1:
		return reason.FixedSetting.New("The network {network} has given {name} the address {ip}, and etcd knows it as {old}",
			"network", p.SharedNetwork, "name", node.Name, "ip", address.String(), "old", node.IP.String()).
			WithFix("Stop the cluster and what has taken its addresses, and start the cluster first.")
	}
	if node.IP = address; p.Kubernetes.DualStack {
		node.IPv6 = uniqueLocal(address)
	}
	return nil
}

// uniqueLocal is the IPv6 address that goes with an IPv4 one.
func uniqueLocal(v4 netip.Addr) netip.Addr {
	return netip.AddrFrom16([16]byte(slices.Concat([]byte{0xfd, 0, 0, 0x10, 0, 1}, make([]byte, 6), v4.AsSlice())))
}

// checkUsable passes the zero address.
func checkUsable(address netip.Addr, subnet netip.Prefix) error {
	if !address.IsValid() || subnet.Contains(address.Next()) && subnet.Addr().Next().Less(address) {
		return nil
	}
	return reason.Usage.New("{ip} is not an address that a node can have in {subnet}", "ip", address.String(), "subnet", subnet.String()).
		WithFix("Choose an address in --subnet, other than its first two and its last.")
}

// ServiceAddresses lists those kept for load balancers, at the top of a subnet: .200 to .254 in a /24.
func ServiceAddresses(subnet netip.Prefix) (pool []netip.Addr) {
	if !subnet.IsValid() {
		return nil
	}
	size := uint32(1) << (32 - subnet.Bits())
	first := subnet.Masked().Addr().As4()
	binary.BigEndian.PutUint32(first[:], binary.BigEndian.Uint32(first[:])+size-min(56, size/2))
	for address := netip.AddrFrom4(first); subnet.Contains(address.Next()); address = address.Next() {
		pool = append(pool, address)
	}
	return pool
}

// ChosenSubnet is the one that the user chose, outright or through an address.
func (p *Profile) ChosenSubnet() (netip.Prefix, bool) {
	if subnet, chosen := p.WantedSubnet(); chosen || p.Network.IsValid() {
		return subnet, chosen
	}
	for _, node := range p.Nodes {
		if address := node.InternalAddress(false); address.IsValid() {
			return netip.PrefixFrom(address, 24).Masked(), true
		}
	}
	return netip.Prefix{}, false
}
