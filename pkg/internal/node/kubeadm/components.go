package kubeadm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"devk/pkg/config"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/state"
)

// components works out the flags, environment and volumes of the Kubernetes components on one node.
type components struct {
	cluster state.Kubernetes
	node    state.Node
	// members are the nodes that run a control plane or etcd.
	members []state.Node
	// sharedAddress is true if the control planes share a virtual IP.
	sharedAddress bool
	emulated      bool
}

func (s Setup) components() components {
	return components{
		cluster: s.Kubernetes, node: s.Node, members: s.Members,
		sharedAddress: s.VirtualIP.IsValid(), emulated: s.emulated(),
	}
}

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

// ownFlags lists the flags that differ from kubeadm's. The manual gives the gain and cost of each that is there for speed.
func (c components) ownFlags(component string) []argument {
	controller := []argument{
		{"leader-elect", strconv.FormatBool(c.sharedAddress)},
		{"tls-cert-file", healthDir + "/tls.crt"}, {"tls-private-key-file", healthDir + "/tls.key"},
	}
	switch component {
	case config.APIServer:
		return c.apiServerFlags()
	case config.ControllerManager:
		// It starts some forty controllers, three requests each, behind one rate limit.
		return append(controller, argument{"kube-api-qps", "500"},
			argument{"kube-api-burst", "1000"}, argument{"flex-volume-plugin-dir", volumePluginDir})
	case config.Scheduler:
		return controller
	case config.Etcd:
		return c.etcdFlags()
	default:
		return c.kubeletFlags()
	}
}

func (c components) kubeletFlags() []argument {
	flags := []argument{{"node-ip", commas(c.node.Addresses())}}
	if c.emulated {
		// Reading every cgroup's figures each 10 s would starve etcd.
		flags = append(flags, argument{"housekeeping-interval", "55s"})
	}
	return flags
}

func (c components) apiServerFlags() []argument {
	var flags []argument
	if !c.node.Etcd {
		var servers []string
		for _, member := range c.members {
			if member.Etcd {
				servers = append(servers, etcd.ClientURL(member.IP))
			}
		}
		flags = append(flags, argument{"etcd-servers", strings.Join(servers, ",")})
	}
	if c.emulated {
		// With the default of 2 s, the API server would count as unready whenever the node is busy.
		flags = append(flags, argument{"etcd-healthcheck-timeout", "12s"}, argument{"etcd-readycheck-timeout", "12s"})
	}
	if c.cluster.NodePortRange != "" {
		flags = append(flags, argument{"service-node-port-range", c.cluster.NodePortRange})
	}
	if len(c.cluster.RuntimeConfig) > 0 {
		flags = append(flags, argument{"runtime-config", strings.Join(c.cluster.RuntimeConfig, ",")})
	}
	if len(c.cluster.AdmissionPlugins) > 0 {
		flags = append(flags, argument{"enable-admission-plugins", "NodeRestriction," + strings.Join(c.cluster.AdmissionPlugins, ",")})
	}
	return flags
}

func (c components) etcdFlags() []argument {
	switch {
	case len(c.node.Peers) > 1 && c.node.Founder:
		return []argument{{"initial-cluster", strings.Join(c.node.Peers, ",")}}
	case len(c.node.Peers) > 1:
		return []argument{{"initial-cluster", strings.Join(c.node.Peers, ",")}, {"initial-cluster-state", "existing"}}
	case state.Count(c.members, func(node state.Node) bool { return node.Etcd }) > 1 || c.sharedAddress:
		return nil
	case c.emulated:
		return []argument{c.rareProgressNotices()}
	default:
		// A lone member still waits out an election timeout before it votes for itself.
		return []argument{{"heartbeat-interval", "40"}, {"election-timeout", "200"}, c.rareProgressNotices()}
	}
}

// rareProgressNotices spares an idle cluster a quarter of its CPU. The notices let a watch
// resume at another API server without a new list, which is of little use where there is one.
func (c components) rareProgressNotices() argument {
	name := "watch-progress-notify-interval"
	// Until 1.34, Kubernetes comes with etcd 3.5.
	if !(kit.Release{Version: c.node.Version}).AtLeast(34) {
		name = "experimental-" + name
	}
	return argument{name, "1m"}
}

// arguments returns a component's flags. Where names clash, the node's flag wins over the cluster's,
// and the cluster's wins over devk's own.
func (c components) arguments(component string) []argument {
	all := append([]argument{}, c.ownFlags(component)...)
	if len(c.cluster.FeatureGates) > 0 && component != config.Etcd && component != config.Kubelet {
		var gates []string
		for _, name := range slices.Sorted(maps.Keys(c.cluster.FeatureGates)) {
			gates = append(gates, fmt.Sprintf("%s=%t", name, c.cluster.FeatureGates[name]))
		}
		all = append(all, argument{"feature-gates", strings.Join(gates, ",")})
	}
	var users []argument
	for _, option := range c.cluster.ExtraOptions {
		if option.Component == component {
			users = append(users, argument{option.Key, option.Value})
		}
	}
	return override(override(all, users), sorted(c.node.Components[component].Args))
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

func (c components) environment(component string) []argument {
	own := []argument{}
	if c.emulated {
		// An emulated machine is short of CPU long before it is short of memory.
		own = append(own, argument{"GOGC", "300"})
	}
	return override(own, sorted(c.node.Components[component].Env))
}

func (c components) volumes(component string) []volume {
	all := []volume{}
	if component == config.ControllerManager || component == config.Scheduler {
		all = append(all, volume{"health", healthDir, healthDir, true})
	}
	if program := "kube-" + component; c.node.Built[program] != "" {
		all = append(all, volume{"built", provision.BuiltDir + "/" + program, "/usr/local/bin/" + program, true})
	}
	for i, mount := range c.node.Components[component].Mounts {
		all = append(all, volume{"extra-" + strconv.Itoa(i), mount.Host, mount.Node, mount.ReadOnly})
	}
	return all
}
