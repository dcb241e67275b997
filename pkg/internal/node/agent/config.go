package agent

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	settings "devk/pkg/config"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/state"
)

// Config says what the agent of a node has to do. apiAddress is the API server's on the cluster's network.
func Config(p *state.Profile, node state.Node, keys pki.Bundle, apiAddress string, slowdown int) spec.Config {
	config := spec.Config{
		Node: node.Name, Address: node.IP, Leader: p.Nodes[0].Name, Pool: pool(p),
		LoadBalancers: p.Addons[state.LoadBalancerAddon],
		SharedVolumes: p.Addons[state.StorageAddon],
		NginxClass:    p.Addons[state.IngressAddon],
		IngressDNS:    p.Addons[state.IngressDNSAddon],
		// On a slow host, watching for the two programs would cost more than it saves.
		Paces: node.ControlPlane && !p.VirtualIP.IsValid() && slowdown <= 1,
	}
	// A hosts file that is mounted is this computer's own.
	if !p.Mounted(node, "/etc/hosts") {
		config.ServiceDomain = p.Kubernetes.DNSDomain
	}
	own := keys.Nodes[node.Name].Agent
	if config.Leads() {
		own = keys.LeaderAgent
	}
	config.API = spec.API{Address: apiAddress, CA: keys.CA.Cert, Cert: own.Cert, Key: own.Key}
	if p.Addons[state.NetworkPolicyAddon] {
		config.Policies = &spec.Policies{}
		if !p.Kubernetes.ForeignCNI() {
			config.Policies.PodRanges = p.Kubernetes.PodRangesOf(node)
			config.Policies.Bridged = p.Kubernetes.CNI == settings.BridgeCNI
		}
	}
	if node.ControlPlane && p.VirtualIP.IsValid() {
		config.Endpoint = &spec.Endpoint{Virtual: netip.AddrPortFrom(p.VirtualIP, p.Kubernetes.APIServerPort), Slowdown: slowdown}
		for _, other := range p.Nodes {
			if other.ControlPlane && other.Removal != state.Begun {
				config.Endpoint.ControlPlanes = append(config.Endpoint.ControlPlanes, other.IP)
			}
		}
	}
	if p.Addons[state.AutoPauseAddon] {
		config.Sleep = sleep(p)
	}
	return config
}

func sleep(p *state.Profile) *spec.Sleep {
	sleep := &spec.Sleep{
		Interval: cmp.Or(p.AutoPauseInterval, time.Minute), Nodes: map[string][]netip.Addr{},
		Ranges: slices.Concat(p.Kubernetes.PodRanges(), p.Kubernetes.ServiceRanges()),
	}
	for _, node := range p.Nodes {
		if node.IP.IsValid() {
			sleep.Nodes[node.Name] = node.Addresses()
		}
	}
	return sleep
}

// pool lists the addresses that are free for Services.
func pool(p *state.Profile) []netip.Addr {
	return slices.DeleteFunc(state.ServiceAddresses(p.Network), func(address netip.Addr) bool {
		return address == p.VirtualIP || slices.ContainsFunc(p.Nodes, func(node state.Node) bool { return node.IP == address })
	})
}
