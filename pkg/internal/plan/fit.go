package plan

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// dropForeignOptions lets a script pass one set of flags whatever the driver.
func (p *planner) dropForeignOptions() {
	options := maps.Clone(p.Profile.DriverOptions)
	for _, flag := range slices.Sorted(maps.Keys(options)) {
		if !slices.ContainsFunc(p.seen.Driver.Options, func(own driver.Option) bool { return own.Name == flag }) {
			delete(options, flag)
			p.Notes = append(p.Notes, msg.New("The {driver} driver ignores --{flag}", "driver", p.Profile.Driver, "flag", flag))
		}
	}
	p.Profile.DriverOptions = options
}

// takeHostFacts gives adopted hosts their addresses, and refuses those that do not fit together.
func (p *planner) takeHostFacts() error {
	if !p.seen.Driver.Adopts {
		return nil
	}
	var problems []error
	arch, owners := "", map[netip.Addr]string{}
	for _, m := range p.Members {
		found := m.Facts
		if found.Arch == "" {
			continue
		}
		if arch = cmp.Or(arch, found.Arch); found.Arch != arch {
			problems = append(problems, reason.Usage.New("The host of {name} is {arch}, unlike the others",
				"name", m.Name, "arch", found.Arch).WithFix("Use hosts of one architecture."))
		}
		if other := owners[found.IP]; other != "" {
			problems = append(problems,
				reason.Usage.New("{name} and {other} both have the address {ip}", "name", m.Name, "other", other, "ip", found.IP.String()).
					WithFix("Give each node a host and an internal address of its own in a cluster file, and pass that with --config."))
		}
		owners[found.IP], m.IP = m.Name, found.IP
		if !p.Profile.Kubernetes.DualStack {
			continue
		}
		if m.IPv6 = found.IPv6; !m.IPv6.IsValid() {
			problems = append(problems, reason.Usage.New("The host of {name} has no IPv6 address", "name", m.Name).
				WithFix("Give it one, or leave --ip-family out."))
		}
	}
	p.Host.Arch = cmp.Or(arch, p.Profile.Arch, p.Host.Arch)
	return reason.Together(problems...)
}

// fitResources settles what depends on the host. One that exists already gives all that it has.
func (p *planner) fitResources() (err error) {
	wanted := p.Profile
	if wanted.Arch = p.Host.Arch; p.seen.Driver.Adopts {
		wanted.CPUs, wanted.MemoryMiB = config.NoLimit, config.NoLimit
		return nil
	}
	asked, askedMemory := wanted.CPUs, wanted.MemoryMiB
	if wanted.Spec, err = state.Fit(wanted.Spec, p.Host, p.seen.Driver.Traits); wanted.CPUs < asked {
		p.Notes = append(p.Notes, msg.New("--cpus={asked} is more than {driver} has, so nodes get all {has}",
			"asked", asked.String(), "driver", wanted.Driver, "has", wanted.CPUs.String()))
	}
	if wanted.MemoryMiB < askedMemory {
		p.Notes = append(p.Notes, msg.New("--memory={asked} is more than {driver} has, so nodes get all {has} MiB",
			"asked", askedMemory.String(), "driver", wanted.Driver, "has", wanted.MemoryMiB.String()))
	}
	return err
}

// checkShape refuses nodes that the driver cannot provide.
func (p *planner) checkShape() error {
	wanted, facts := p.Profile, p.seen.Driver
	if facts.SingleNode && len(wanted.Nodes) > 1 {
		return reason.DriverUnknown.New("The {driver} driver has one node only", "driver", wanted.Driver).
			WithFix("Choose another --driver.")
	}
	if (wanted.SharedNetwork != "" || wanted.KindName != "") && !facts.JoinsNetworks {
		return reason.DriverUnknown.New("--network and --kind-name are for containers, and the driver is {driver}",
			"driver", wanted.Driver).WithFix("Choose another --driver.")
	}
	if facts.Adopts {
		if wanted.VirtualIP = cmp.Or(wanted.Kubernetes.Endpoint, wanted.VirtualIP); wanted.Addressing().NeedsVirtualIP() &&
			!wanted.VirtualIP.IsValid() {
			return reason.Usage.New("Several control planes need an address to share").
				WithFix("Pass --control-plane-endpoint with an unused address on their network.")
		}
		return nil
	}
	for _, m := range p.Members {
		if m.Login != (driver.Login{}) {
			return reason.Usage.New("The node {name} has an address to log in at, and the {driver} driver makes its own machines",
				"name", m.Name, "driver", wanted.Driver).
				WithFix("Pass --driver=ssh, or take the address out.")
		}
	}
	total := int(wanted.MemoryMiB) * state.Count(p.Members, func(m *Member) bool { return !m.Leaving() })
	if !facts.SharesKernel && total > p.Host.MemoryMiB {
		return reason.TooLittleMemory.New("The nodes need {size} MiB together, and {driver} has {has} MiB",
			"size", strconv.Itoa(total), "driver", wanted.Driver, "has", strconv.Itoa(p.Host.MemoryMiB))
	}
	chosen, isChosen := wanted.Addressing().ChosenSubnet()
	if wanted.SharedNetwork != "" && isChosen {
		return reason.Usage.New("The network {network} chooses the nodes' addresses", "network", wanted.SharedNetwork).
			WithFix("Leave out --subnet, --static-ip and internalAddress, or --network.")
	} else if wanted.SharedNetwork != "" {
		return nil
	}
	return wanted.Clone().Addressing().Place(cmp.Or(chosen, wanted.Network, facts.FirstSubnet))
}

// fitFeatures refuses mounts and ports that the machines cannot have, and settles those of addons.
func (p *planner) fitFeatures() error {
	wanted, adopts, remote := p.Profile, p.seen.Driver.Adopts, p.Host.Remote
	mounts := slices.ContainsFunc(wanted.Nodes, func(node state.Node) bool { return len(wanted.MountsOf(node)) > 0 })
	switch {
	case mounts && (remote != "" || adopts):
		return reason.DriverUnknown.New("--mount-string needs a container or a virtual machine on this computer").
			WithFix("Leave it out, and share the folder with: devk mount HOST_FOLDER:NODE_FOLDER")
	case len(wanted.PublishedPorts()) > 0 && adopts:
		return reason.DriverUnknown.New("The {driver} driver cannot publish ports", "driver", wanted.Driver).
			WithFix("Leave --ports out, and connect to the host's own address.")
	case remote != "" && wanted.ListenAddress.IsLoopback() && slices.ContainsFunc(wanted.PublishedPorts(), isLoopbackUDP):
		return reason.Usage.New("{driver} runs on {host}, and devk can forward only TCP from there",
			"driver", wanted.Driver, "host", remote).
			WithFix("Publish the UDP port on all of that host's addresses, as in --ports=0.0.0.0:5353:30053/udp")
	case !wanted.Bootstrapped && p.seen.BrokenAddons[wanted.Kubernetes.CNIAddon()] != nil:
		return p.seen.BrokenAddons[wanted.Kubernetes.CNIAddon()]
	}
	if err := checkNetworkAddons(wanted.Spec); err != nil {
		return err
	}
	// The addresses on a network of the user's are not devk's to hand out.
	if p.Goal.Saved == nil && (adopts || wanted.SharedNetwork != "" && !slices.Contains(p.Goal.NamedAddons, state.LoadBalancerAddon)) {
		wanted.SetAddon(state.LoadBalancerAddon, false)
	}
	if p.Members[0].Fresh {
		wanted.PublishedRegistry = 0
		// Where a published port would let the gateway's other users in too, devk forwards the port itself.
		if wanted.Addons[state.RegistryAddon] && remote == "" && !adopts && (!p.Host.Routable || !p.seen.Driver.SharedGateway) {
			wanted.PublishedRegistry = wanted.RegistryPort
		}
	}
	return cmp.Or(checkAutoPause(wanted), wanted.CheckPorts())
}

// fitImageServer does without an image server where nodes cannot reach this computer, unless a setting depends on it.
func (p *planner) fitImageServer() error {
	wanted, host, facts := p.Profile, p.Host, p.seen.Driver
	inReach := !facts.Adopts && (host.Routable || facts.Relays && host.Remote == "" && !host.UserNamespace)
	if p.servesImages = inReach && (wanted.NeedsImageServer() || wanted.PullCacheBytes() > 0); inReach || !wanted.NeedsImageServer() {
		return nil
	}
	return reason.DriverUnknown.New(
		"--host-images and ranges in --insecure-registry need nodes that reach this computer, and these of {driver} do not",
		"driver", wanted.Driver).
		WithFix("Pass --host-images=false and use devk image load. Name each insecure registry as HOST[:PORT].")
}

func isLoopbackUDP(port driver.Port) bool { return port.HostIP.IsLoopback() && port.Protocol != "tcp" }
