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
func (s Setup) ownFlags(component string) []argument {
	controller := []argument{
		{"leader-elect", strconv.FormatBool(s.VirtualIP.IsValid())},
		{"tls-cert-file", healthDir + "/tls.crt"}, {"tls-private-key-file", healthDir + "/tls.key"},
	}
	switch component {
	case config.APIServer:
		return s.apiServerFlags()
	case config.ControllerManager:
		// It starts some forty controllers, three requests each, behind one rate limit.
		return append(controller, argument{"kube-api-qps", "500"}, argument{"kube-api-burst", "1000"}, argument{"flex-volume-plugin-dir", volumePluginDir})
	case config.Scheduler:
		return controller
	case config.Etcd:
		return s.etcdFlags()
	default:
		return s.kubeletFlags()
	}
}

func (s Setup) kubeletFlags() []argument {
	flags := []argument{{"node-ip", commas(s.Node.Addresses())}}
	if s.emulated() {
		// Reading every cgroup's figures each 10 s would starve etcd.
		flags = append(flags, argument{"housekeeping-interval", "55s"})
	}
	return flags
}

func (s Setup) emulated() bool { return s.Slowdown > 1 }

func (s Setup) apiServerFlags() []argument {
	var flags []argument
	if !s.Node.Etcd {
		var servers []string
		for _, member := range s.Members {
			if member.Etcd {
				servers = append(servers, etcd.ClientURL(member.IP))
			}
		}
		flags = append(flags, argument{"etcd-servers", strings.Join(servers, ",")})
	}
	if s.NodePortRange != "" {
		flags = append(flags, argument{"service-node-port-range", s.NodePortRange})
	}
	if len(s.RuntimeConfig) > 0 {
		flags = append(flags, argument{"runtime-config", strings.Join(s.RuntimeConfig, ",")})
	}
	if len(s.AdmissionPlugins) > 0 {
		flags = append(flags, argument{"enable-admission-plugins", "NodeRestriction," + strings.Join(s.AdmissionPlugins, ",")})
	}
	return flags
}

func (s Setup) etcdFlags() []argument {
	switch {
	case len(s.Node.Peers) > 1 && s.Node.Founder:
		return []argument{{"initial-cluster", strings.Join(s.Node.Peers, ",")}}
	case len(s.Node.Peers) > 1:
		return []argument{{"initial-cluster", strings.Join(s.Node.Peers, ",")}, {"initial-cluster-state", "existing"}}
	case state.Count(s.Members, func(node state.Node) bool { return node.Etcd }) > 1 || s.VirtualIP.IsValid():
		return nil
	case s.emulated():
		return []argument{s.rareProgressNotices()}
	default:
		// A lone member still waits out an election timeout before it votes for itself.
		return []argument{{"heartbeat-interval", "100"}, {"election-timeout", "500"}, s.rareProgressNotices()}
	}
}

// rareProgressNotices spares an idle cluster a quarter of its CPU. The notices let a watch
// resume at another API server without a new list, which is of little use where there is one.
func (s Setup) rareProgressNotices() argument {
	name := "watch-progress-notify-interval"
	// Until 1.34, Kubernetes comes with etcd 3.5.
	if !(kit.Release{Version: s.Node.Version}).AtLeast(34) {
		name = "experimental-" + name
	}
	return argument{name, "1m"}
}

// arguments are a component's flags. The node's replace the cluster's of the same name, and those devk's.
func (s Setup) arguments(component string) []argument {
	all := append([]argument{}, s.ownFlags(component)...)
	if len(s.FeatureGates) > 0 && component != config.Etcd && component != config.Kubelet {
		var gates []string
		for _, name := range slices.Sorted(maps.Keys(s.FeatureGates)) {
			gates = append(gates, fmt.Sprintf("%s=%t", name, s.FeatureGates[name]))
		}
		all = append(all, argument{"feature-gates", strings.Join(gates, ",")})
	}
	var users []argument
	for _, option := range s.ExtraOptions {
		if option.Component == component {
			users = append(users, argument{option.Key, option.Value})
		}
	}
	return override(override(all, users), sorted(s.Node.Components[component].Args))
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

func (s Setup) environment(component string) []argument {
	// Go's default lets each heap grow to twice what it holds.
	garbage := "50"
	if s.emulated() {
		// An emulated machine is short of CPU long before it is short of memory.
		garbage = "300"
	}
	return override([]argument{{"GOGC", garbage}}, sorted(s.Node.Components[component].Env))
}

func (s Setup) volumes(component string) []volume {
	all := []volume{}
	if component == config.ControllerManager || component == config.Scheduler {
		all = append(all, volume{"health", healthDir, healthDir, true})
	}
	if program := "kube-" + component; s.Node.Built[program] != "" {
		all = append(all, volume{"built", provision.BuiltDir + "/" + program, "/usr/local/bin/" + program, true})
	}
	for i, mount := range s.Node.Components[component].Mounts {
		all = append(all, volume{"extra-" + strconv.Itoa(i), mount.Host, mount.Node, mount.ReadOnly})
	}
	return all
}
