package lifecycle

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/etcd"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/reason"
)

// address gives every node its addresses, and saves them.
func (s *start) address(ctx context.Context) (err error) {
	p := s.Profile
	if !s.adopts() {
		subnet := p.Network
		if len(s.where(func(m *member) bool { return !m.leftOut && m.status.State != driver.Running })) > 0 {
			if subnet, err = s.ensureNetwork(ctx); err != nil {
				return err
			}
		}
		if err := p.Place(subnet); err != nil {
			return err
		}
	}
	founders := s.where(func(m *member) bool { return m.Etcd && m.Founder && m.Peers == nil && !m.Leaving() })
	var peers []string
	for _, m := range founders {
		peers = append(peers, m.peer().String())
	}
	for _, m := range founders {
		m.Peers = peers
	}
	return s.save()
}

func (m *member) peer() etcd.Peer { return etcd.Peer{Name: m.Name, IP: m.IP} }

// wantedSubnet is the one that the user chose, outright or through an address.
func (s *start) wantedSubnet() (netip.Prefix, bool) {
	p := s.Profile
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

func (s *start) ensureNetwork(ctx context.Context) (netip.Prefix, error) {
	p := s.Profile
	wanted, chosen := s.wantedSubnet()
	// Members of etcd know each other by address.
	if slices.ContainsFunc(p.Nodes, func(node profile.Node) bool { return len(node.Peers) > 1 }) {
		wanted, chosen = p.Network, true
	}
	candidates := []netip.Prefix{wanted}
	if !chosen {
		taken := append(s.takenSubnets(), p.Kubernetes.ServiceCIDR, p.Kubernetes.PodCIDR)
		candidates = hostnet.FreeSubnets(s.Driver.Traits().FirstSubnet, taken)
		// If the network was deleted, the nodes should get their addresses back.
		if i := slices.Index(candidates, p.Network); i > 0 {
			candidates[0], candidates[i] = candidates[i], candidates[0]
		}
	}
	subnet, err := s.Driver.EnsureNetwork(ctx, s.identity(), candidates)
	if err == nil && chosen && subnet != wanted {
		err = reason.FixedSetting.New("The cluster's network is {subnet}, not {wanted}", "subnet", subnet.String(), "wanted", wanted.String())
	}
	return subnet, err
}

// takenSubnets are the host's routes and the networks of other profiles, which have no route while stopped.
func (s *start) takenSubnets() []netip.Prefix {
	var taken []netip.Prefix
	if s.host.Remote == "" {
		taken = hostnet.Taken()
	}
	// A profile that cannot be read just does not count.
	names, _ := s.Env.Profiles.Names()
	for _, name := range names {
		if other, err := s.Env.Profiles.Load(name); err == nil && name != s.Profile.Name && other.Network.IsValid() {
			taken = append(taken, other.Network)
		}
	}
	return taken
}

// routable reports whether this computer reaches a control plane at its own address.
// A host that exists already may be known by another, or lie behind a bastion.
func (s *start) routable(m *member) bool {
	host, _, _ := net.SplitHostPort(m.status.APIAddress)
	return s.host.Routable && (!s.adopts() || host == m.IP.String())
}

// peers tells a node of the others, and of this computer.
func (s *start) peers(m *member) provision.Peers {
	var hosts, routes strings.Builder
	for _, other := range s.members {
		if other.Removal == profile.Begun {
			continue
		}
		shares := s.Profile.Kubernetes.PodRangesOf(*other.Node)
		for family, address := range other.Addresses() {
			hosts.WriteString(address.String() + " " + other.Name + "\n")
			if other != m && s.network.Routed() {
				routes.WriteString(shares[family].String() + " " + address.String() + "\n")
			}
		}
	}
	peers := provision.Peers{Hosts: hosts.String(), Routes: routes.String(), IPv4: m.IP}
	switch {
	case s.adopts():
		peers.Host, _ = hostnet.SourceFor(m.IP)
		return peers
	case s.host.Routable:
		peers.Host = s.Profile.Network.Addr().Next()
	case s.Driver.Traits().SharesKernel:
		peers.HostNames = []string{"host.docker.internal", "host.containers.internal"}
	}
	peers.IPv6 = m.IPv6
	return peers
}

// endpoint makes a control plane take its turn at the shared address.
func (s *start) endpoint(m *member) provision.Change {
	var controlPlanes []netip.Addr
	for _, other := range s.where(func(m *member) bool { return m.ControlPlane && m.Removal != profile.Begun }) {
		controlPlanes = append(controlPlanes, other.IP)
	}
	return provision.Endpoint(netip.AddrPortFrom(s.Profile.VirtualIP, s.Profile.Kubernetes.APIServerPort), m.IP, controlPlanes, s.host.Slowdown)
}
