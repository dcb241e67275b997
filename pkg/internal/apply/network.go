package apply

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// assignAddresses saves the profile first, since from here on things are created that only the profile names.
func (r *Run) assignAddresses(ctx context.Context, action plan.AssignAddresses) (err error) {
	p := r.Profile
	if err := r.Save(); err != nil {
		return err
	}
	r.Env.Log.Debug("noted the home in the cache", "error", r.Env.Cache("").NoteHome(r.Env.Profiles.Home))
	subnet := p.Network
	if action.Network {
		if subnet, err = r.ensureNetwork(ctx); err != nil {
			return err
		}
	}
	if p.SharedNetwork != "" {
		err = p.PlaceOnShared(subnet, r.takenAddresses())
	} else if !r.Adopts() {
		err = p.Place(subnet)
	}
	if err != nil {
		return err
	}
	// An engine may yet give a node another address.
	if !r.Driver.Traits().JoinsNetworks {
		r.introduceFounders()
	}
	return r.Save()
}

func (r *Run) learnAddresses() error {
	for _, m := range r.where((*member).Active) {
		// On the cluster's own network, a driver need not report an address that it was given.
		if !m.Status.IP.IsValid() && r.Profile.SharedNetwork == "" {
			continue
		}
		if err := r.Profile.TakeAddress(m.Node, m.Status.IP); err != nil {
			return err
		}
	}
	r.introduceFounders()
	return r.Save()
}

// introduceFounders tells the first members of etcd of each other.
func (r *Run) introduceFounders() {
	founders := r.where(func(m *member) bool { return m.Etcd && m.Founder && m.Peers == nil && !m.Leaving() })
	var peers []string
	for _, m := range founders {
		peers = append(peers, m.peer().String())
	}
	for _, m := range founders {
		m.Peers = peers
	}
}

func (m *member) peer() etcd.Peer { return etcd.Peer{Name: m.Name, IP: m.IP} }

func (r *Run) ensureNetwork(ctx context.Context) (netip.Prefix, error) {
	p := r.Profile
	if p.SharedNetwork != "" {
		return r.Driver.EnsureNetwork(ctx, r.Identity(), nil)
	}
	wanted, chosen := p.ChosenSubnet()
	// Members of etcd know each other by address.
	if slices.ContainsFunc(p.Nodes, func(node state.Node) bool { return len(node.Peers) > 1 }) {
		wanted, chosen = p.Network, true
	}
	candidates := []netip.Prefix{wanted}
	if !chosen {
		taken := append(r.takenSubnets(), p.Kubernetes.ServiceCIDR, p.Kubernetes.PodCIDR)
		candidates = hostnet.FreeSubnets(r.Driver.Traits().FirstSubnet, taken)
		// If the network was deleted, the nodes should get their addresses back.
		if i := slices.Index(candidates, p.Network); i > 0 {
			candidates[0], candidates[i] = candidates[i], candidates[0]
		}
	}
	subnet, err := r.Driver.EnsureNetwork(ctx, r.Identity(), candidates)
	if err == nil && chosen && subnet != wanted {
		err = reason.FixedSetting.New("The cluster's network is {subnet}, not {wanted}", "subnet", subnet.String(), "wanted", wanted.String())
	}
	return subnet, err
}

// takenSubnets are the host's routes and the networks of other profiles, which have no route while stopped.
func (r *Run) takenSubnets() []netip.Prefix {
	var taken []netip.Prefix
	if r.host.Remote == "" {
		taken = hostnet.Taken()
	}
	for _, other := range r.otherProfiles() {
		if other.Network.IsValid() {
			taken = append(taken, other.Network)
		}
	}
	return taken
}

// takenAddresses are those of other profiles. An engine knows nothing of their endpoints, or of their nodes that are stopped.
func (r *Run) takenAddresses() (taken []netip.Addr) {
	for _, other := range r.otherProfiles() {
		taken = append(taken, other.VirtualIP)
		for _, node := range other.Nodes {
			taken = append(taken, node.IP)
		}
	}
	return taken
}

// otherProfiles leaves out those that cannot be read.
func (r *Run) otherProfiles() (others []*state.Profile) {
	names, _ := r.Env.Profiles.Names()
	for _, name := range names {
		if other, err := r.Env.Profiles.Load(name); err == nil && name != r.Profile.Name {
			others = append(others, other)
		}
	}
	return others
}

// routable reports whether this computer reaches a control plane at its own address.
// A host that exists already may be known by another, or lie behind a bastion.
func (r *Run) routable(m *member) bool {
	host, _, _ := net.SplitHostPort(m.Status.APIAddress)
	return r.host.Routable && (!r.Adopts() || host == m.IP.String())
}

// peers tells a node of the others, and of this computer.
func (r *Run) peers(m *member) provision.Peers {
	var hosts, routes, tunnels strings.Builder
	for _, other := range r.members {
		if other.Removal == state.Begun {
			continue
		}
		shares := r.Profile.Kubernetes.PodRangesOf(*other.Node)
		for family, address := range other.Addresses() {
			hosts.WriteString(address.String() + " " + other.Name + "\n")
			switch route := shares[family].String() + " " + address.String() + "\n"; {
			case other == m || !r.network.Routed():
			case r.host.FiltersLink && address.Is4():
				tunnels.WriteString(route)
			default:
				routes.WriteString(route)
			}
		}
	}
	peers := provision.Peers{Hosts: hosts.String(), Routes: routes.String(), Tunnels: tunnels.String(), Share: r.Profile.Kubernetes.PodRangesOf(*m.Node)[0], IPv4: m.IP}
	switch {
	case r.Adopts():
		peers.Host, _ = hostnet.SourceFor(m.IP)
		return peers
	case r.host.Routable:
		peers.Host = r.Profile.Network.Addr().Next()
	case r.Driver.Traits().SharesKernel:
		peers.HostNames = []string{"host.docker.internal", "host.containers.internal"}
	}
	peers.IPv6 = m.IPv6
	return peers
}

// endpoint makes a control plane take its turn at the shared address.
func (r *Run) endpoint(m *member) provision.Change {
	var controlPlanes []netip.Addr
	for _, other := range r.where(func(m *member) bool { return m.ControlPlane && m.Removal != state.Begun }) {
		controlPlanes = append(controlPlanes, other.IP)
	}
	return provision.Endpoint(netip.AddrPortFrom(r.Profile.VirtualIP, r.Profile.Kubernetes.APIServerPort), m.IP, controlPlanes, r.host.Slowdown)
}

// portGuard is for ports that a container publishes on the loopback. Docker before 28, and Podman,
// also let a neighbour of this computer through to them, if it has a route to the node's address.
func (r *Run) portGuard(m *member) provision.Guard {
	p := r.Profile
	guard := provision.Guard{Name: "ports"}
	if !r.host.Routable || !r.Driver.Traits().SharesKernel {
		return guard
	}
	all := p.PortsOf(*m.Node)
	for _, port := range all {
		open := slices.ContainsFunc(all, func(other driver.Port) bool { return other.NodePort == port.NodePort && !other.HostIP.IsLoopback() })
		// The API server asks for a certificate.
		if !open && port.NodePort != p.Kubernetes.APIServerPort {
			guard.Ports = append(guard.Ports, port)
		}
	}
	guard.Address, guard.Clients = m.IP, []netip.Prefix{p.Network, p.Kubernetes.PodCIDR}
	return guard
}
