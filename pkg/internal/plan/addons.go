package plan

import (
	"cmp"
	"slices"

	"devk/pkg/config"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// ForAddon plans the enabling or disabling of the goal's addon. It needs every node to run, and wakes none.
func ForAddon(goal Goal, seen Observations) (Plan, error) {
	for _, node := range goal.Saved.Nodes {
		if err := checkRunning(goal.Saved.Name, node.Name, seen.Machines[node.Name]); err != nil {
			return Plan{}, err
		}
	}
	if err := checkNetworkAddons(goal.Wanted.Spec); err != nil {
		return Plan{}, err
	}
	p := newPlanner(goal, seen)
	name, enable := goal.Addon, goal.Wanted.Addons[goal.Addon]
	var change Action = RemoveAddon{Name: name, Named: true, Destroys: seen.DataAtRisk[name]}
	if enable {
		if problem := cmp.Or(seen.BrokenAddons[name], checkAutoPause(p.Profile)); problem != nil {
			return Plan{}, problem
		}
		if !state.IsFolder(name) {
			p.then(FetchAddon{Name: name})
		}
		change = InstallAddon{Name: name, Named: true, Destroys: seen.DataAtRisk[name]}
	}
	p.fetch()
	var parts Graph
	// The keys of an older devk have no certificates for the node agents.
	configured := parts.chain(nil, IssueCertificates{}, ConfigureForAddons{})
	// Traefik stops serving for one addon before it loses that addon's role and definitions.
	if other := sharesTraefikWith(name); !enable && goal.Wanted.Addons[other] {
		configured = parts.chain(configured, InstallAddon{Name: other, Refresh: true})
	}
	parts.chain(configured, change)
	p.then(ChangeAddons{parts})
	if enable && name == state.RegistryAddon {
		p.then(ExposeRegistry{Announce: true})
	}
	return p.Plan, nil
}

func sharesTraefikWith(addon string) string {
	return map[string]string{state.IngressAddon: state.GatewayAddon, state.GatewayAddon: state.IngressAddon}[addon]
}

// checkNetworkAddons refuses a cluster with two pod networks, or without the one that it was made with.
func checkNetworkAddons(spec state.Spec) error {
	network := spec.Kubernetes.CNI
	for _, addon := range spec.EnabledAddons() {
		if addon != network && (state.IsWholeNetwork(addon) || addon == config.FlannelCNI && state.IsWholeNetwork(network)) {
			return reason.Usage.New("The addon {name} is a pod network, and the cluster has another", "name", addon).
				WithFix("Make a cluster with it: {command}", "command", "devk start -p "+addon+" --cni="+addon)
		}
	}
	switch {
	case !state.IsWholeNetwork(network):
	case !spec.Addons[network]:
		return reason.Usage.New("The addon {name} is the cluster's pod network, and pods cannot run without it", "name", network).
			WithFix("Make a cluster without it: {command}", "command", "devk start -p other")
	case spec.Kubernetes.KubeProxyMode == config.NoKubeProxy:
		return reason.Usage.New("With --cni={name}, Services are left to kube-proxy, which is turned off", "name", network).
			WithFix("Pass --cni=false, and install the network with the settings that replace kube-proxy.")
	}
	return nil
}

// isOptional reports whether an addon is there by default alone or has come with a snapshot, so that a start neither needs nor awaits it.
func (p *planner) isOptional(addon string) bool {
	return state.IsDefault(addon) && !slices.Contains(p.Goal.NamedAddons, addon) || p.Goal.carries(addon)
}

func (p *planner) addonFetches() (fetches []Action) {
	for _, addon := range p.addons {
		if problem := p.seen.BrokenAddons[addon]; problem != nil && p.Goal.TakesSettings && !p.Goal.withoutAddons {
			p.Warnings = append(p.Warnings, reason.Of(problem).WithFix("Run: {command}", "command", "devk addons disable "+addon))
		} else if !state.IsFolder(addon) && !p.Goal.carries(addon) {
			fetches = append(fetches, FetchAddon{Name: addon, Optional: p.isOptional(addon)})
		}
	}
	return fetches
}

func (p *planner) addonInstalls(such func(addon string) bool) (installs []Action) {
	for _, addon := range p.addons {
		if p.seen.BrokenAddons[addon] == nil && such(addon) {
			installs = append(installs, InstallAddon{
				Name: addon, Named: slices.Contains(p.Goal.NamedAddons, addon), Optional: p.isOptional(addon),
				OnlyIfMissing: state.IsFolder(addon) && !p.Goal.TakesSettings, Destroys: p.seen.DataAtRisk[addon],
				NewNodes: p.pristine,
			})
		}
	}
	return installs
}

// addonRemovals removes the addons that a setting may have turned off while the cluster had them.
func (p *planner) addonRemovals() (removals []Action) {
	if p.Goal.Saved == nil {
		return nil
	}
	suspects := []string{state.NetworkPolicyAddon}
	// The saved profile cannot tell, since a start that was cut short has saved its settings already.
	if p.Goal.TakesSettings {
		suspects = append(suspects, state.LoadBalancerAddon, state.StorageAddon)
	}
	for _, addon := range suspects {
		if !slices.Contains(p.addons, addon) {
			removals = append(removals, RemoveAddon{Name: addon})
		}
	}
	return removals
}

// checkAutoPause refuses to let a cluster sleep whose etcd members or control planes would each take the others for dead.
func checkAutoPause(profile *state.Profile) error {
	if !profile.Addons[state.AutoPauseAddon] || profile.Nodes[0].Core() && state.Count(profile.Nodes, state.Node.Core) == 1 {
		return nil
	}
	return reason.Usage.New("The addon auto-pause needs a cluster whose first node is its only control plane").
		WithFix("Do without the addon, and use devk pause.")
}
