package state

import (
	"maps"
	"path"
	"slices"
	"strings"

	"devk/pkg/config"
)

// The addons that settings turn on and off, or that a plan has to know.
const (
	StorageAddon       = "storage"
	LoadBalancerAddon  = "load-balancer"
	NetworkPolicyAddon = "network-policy"
	IngressAddon       = "ingress"
	IngressDNSAddon    = "ingress-dns"
	GatewayAddon       = "gateway"
	AutoPauseAddon     = "auto-pause"
	RegistryAddon      = "registry"
)

// IsFolder reports whether an addon's name is the path of the user's own manifests.
func IsFolder(addon string) bool { return strings.ContainsAny(addon, `/\`) }

// IsDefault reports whether a new cluster has the addon unasked.
func IsDefault(addon string) bool { return DefaultSpec().Addons[addon] }

// EnabledAddons lists the spec's in order.
func (s Spec) EnabledAddons() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Addons)), func(name string) bool { return !s.Addons[name] })
}

// SetAddon records whether an addon is enabled, and leaves other copies of the spec alone.
func (s *Spec) SetAddon(name string, enabled bool) {
	changed := map[string]bool{name: true}
	maps.Copy(changed, s.Addons)
	if changed[name] = enabled; !enabled {
		delete(changed, name)
	}
	s.Addons = changed
}

// IsWholeNetwork reports whether an addon is a pod network that gives out addresses and enforces policies itself.
func IsWholeNetwork(addon string) bool { return addon == config.CalicoCNI || addon == config.CiliumCNI }

// ForeignCNI reports whether the pod network is other than devk's own.
func (k Kubernetes) ForeignCNI() bool {
	return k.CNI == config.NoCNI || config.IsPath(k.CNI) || IsWholeNetwork(k.CNI)
}

// CNIConfig is the path of the user's own CNI config, if there is one.
func (k Kubernetes) CNIConfig() string {
	if slices.Contains([]string{".conf", ".conflist", ".json"}, strings.ToLower(path.Ext(k.CNI))) {
		return k.CNI
	}
	return ""
}

// CNIAddon names the addon that the pod network needs, if any.
func (k Kubernetes) CNIAddon() string {
	if k.CNI == config.FlannelCNI || IsWholeNetwork(k.CNI) || config.IsPath(k.CNI) && k.CNIConfig() == "" {
		return k.CNI
	}
	return ""
}

// takeAddons applies the settings that enable and disable addons. The spec has its new pod network already.
func takeAddons(s *Spec, c config.Cluster, before Kubernetes) {
	if c.CNI != nil {
		// Another network may enforce policies itself.
		if foreign := s.Kubernetes.ForeignCNI(); foreign != before.ForeignCNI() {
			s.SetAddon(NetworkPolicyAddon, !foreign)
		}
		s.SetAddon(before.CNIAddon(), false)
		if addon := s.Kubernetes.CNIAddon(); addon != "" {
			s.SetAddon(addon, true)
		}
	}
	if c.NetworkPolicy != nil {
		s.SetAddon(NetworkPolicyAddon, *c.NetworkPolicy)
	}
	// Only its own flag turns a protection off, so this leaves the policies alone.
	if c.InstallAddons != nil {
		s.SetAddon(StorageAddon, *c.InstallAddons)
		s.SetAddon(LoadBalancerAddon, *c.InstallAddons)
	}
	for _, addon := range c.Addons {
		s.SetAddon(addon, true)
	}
}
