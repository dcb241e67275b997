package kubeadm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"devk/pkg/internal/etcd"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
)

// argument is a flag or an environment variable.
type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type volume struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly"`
}

// ownFlags lists those that differ from kubeadm's. The manual gives the gain and cost of each that is there for speed.
func (c Cluster) ownFlags(component string) []argument {
	controller := []argument{
		{"leader-elect", strconv.FormatBool(c.VirtualIP.IsValid())},
		{"tls-cert-file", healthDir + "/tls.crt"}, {"tls-private-key-file", healthDir + "/tls.key"},
	}
	switch component {
	case profile.APIServer:
		return c.apiServerFlags()
	case profile.ControllerManager:
		// It starts some forty controllers, three requests each, behind one rate limit.
		return append(controller, argument{"kube-api-qps", "500"}, argument{"kube-api-burst", "1000"}, argument{"flex-volume-plugin-dir", volumePluginDir})
	case profile.Scheduler:
		return controller
	case profile.Etcd:
		return c.etcdFlags()
	default:
		return c.kubeletFlags()
	}
}

func (c Cluster) kubeletFlags() []argument {
	flags := []argument{{"node-ip", commas(c.Node.Addresses())}}
	if c.emulated() {
		// Reading every cgroup's figures each 10 s would starve etcd.
		flags = append(flags, argument{"housekeeping-interval", "55s"})
	}
	return flags
}

func (c Cluster) emulated() bool { return c.Slowdown > 1 }

func (c Cluster) apiServerFlags() []argument {
	var flags []argument
	if !c.Node.Etcd {
		var servers []string
		for _, member := range c.Members {
			if member.Etcd {
				servers = append(servers, etcd.ClientURL(member.IP))
			}
		}
		flags = append(flags, argument{"etcd-servers", strings.Join(servers, ",")})
	}
	if c.NodePortRange != "" {
		flags = append(flags, argument{"service-node-port-range", c.NodePortRange})
	}
	if len(c.AdmissionPlugins) > 0 {
		flags = append(flags, argument{"enable-admission-plugins", "NodeRestriction," + strings.Join(c.AdmissionPlugins, ",")})
	}
	return flags
}

func (c Cluster) etcdFlags() []argument {
	switch {
	case len(c.Node.Peers) > 1 && c.Node.Founder:
		return []argument{{"initial-cluster", strings.Join(c.Node.Peers, ",")}}
	case len(c.Node.Peers) > 1:
		return []argument{{"initial-cluster", strings.Join(c.Node.Peers, ",")}, {"initial-cluster-state", "existing"}}
	case profile.Count(c.Members, func(node profile.Node) bool { return node.Etcd }) > 1 || c.VirtualIP.IsValid():
		return nil
	case c.emulated():
		return []argument{c.rareProgressNotices()}
	default:
		// A lone member still waits out an election timeout before it votes for itself.
		return []argument{{"heartbeat-interval", "100"}, {"election-timeout", "500"}, c.rareProgressNotices()}
	}
}

// rareProgressNotices spares an idle cluster a quarter of its CPU. The notices let a watch
// resume at another API server without a new list, which is of little use where there is one.
func (c Cluster) rareProgressNotices() argument {
	name := "watch-progress-notify-interval"
	// Until 1.34, Kubernetes comes with etcd 3.5.
	if !(kit.Release{Version: c.Node.Version}).AtLeast(34) {
		name = "experimental-" + name
	}
	return argument{name, "1m"}
}

// arguments are a component's flags. The node's replace the cluster's of the same name, and those devk's.
func (c Cluster) arguments(component string) []argument {
	all := append([]argument{}, c.ownFlags(component)...)
	if len(c.FeatureGates) > 0 && component != profile.Etcd && component != profile.Kubelet {
		var gates []string
		for _, name := range slices.Sorted(maps.Keys(c.FeatureGates)) {
			gates = append(gates, fmt.Sprintf("%s=%t", name, c.FeatureGates[name]))
		}
		all = append(all, argument{"feature-gates", strings.Join(gates, ",")})
	}
	var users []argument
	for _, option := range c.ExtraOptions {
		if option.Component == component {
			users = append(users, argument{option.Key, option.Value})
		}
	}
	return override(override(all, users), sorted(c.Node.Components[component].Args))
}

func override(base, top []argument) []argument {
	return append(slices.DeleteFunc(base, func(low argument) bool {
		return slices.ContainsFunc(top, func(high argument) bool { return high.Name == low.Name })
	}), top...)
}

func sorted(values map[string]string) []argument {
	all := []argument{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, argument{name, values[name]})
	}
	return all
}

func (c Cluster) environment(component string) []argument {
	own := []argument{}
	if c.emulated() {
		// An emulated machine is short of CPU long before it is short of memory.
		own = append(own, argument{"GOGC", "300"})
	} else if component == profile.APIServer || component == profile.Etcd {
		// These two hold half of an idle cluster's memory.
		own = append(own, argument{"GOGC", "50"})
	}
	return override(own, sorted(c.Node.Components[component].Env))
}

func (c Cluster) volumes(component string) []volume {
	all := []volume{}
	if component == profile.ControllerManager || component == profile.Scheduler {
		all = append(all, volume{"health", healthDir, healthDir, true})
	}
	if program := "kube-" + component; c.Node.Built[program] != "" {
		all = append(all, volume{"built", provision.BuiltDir + "/" + program, "/usr/local/bin/" + program, true})
	}
	for i, mount := range c.Node.Components[component].Mounts {
		all = append(all, volume{"extra-" + strconv.Itoa(i), mount.Host, mount.Node, mount.ReadOnly})
	}
	return all
}
