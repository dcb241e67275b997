package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"devk/pkg/internal/drivers"
	"devk/pkg/internal/report/msg"
)

// flagGroup is a heading in help, with its flags in the order in which they are shown.
type flagGroup struct {
	title msg.Template
	names []string
}

// startGroups sorts the flags of start, the common ones first. A test fails for a flag that is in none.
func startGroups(all drivers.Set) []flagGroup {
	var ofDrivers []string
	for _, option := range all.Options() {
		ofDrivers = append(ofDrivers, option.Name)
	}
	return []flagGroup{
		{"Common settings", strings.Fields(`driver kubernetes-version nodes ha cpus memory addons ports mount-string config from`)},
		{"How the command runs", strings.Fields(
			`dry-run wait wait-timeout output keep-context force delete-data delete-on-failure trace`)},
		{"Images and registries", strings.Fields(
			`images host-images registry-mirror registry-login insecure-registry registry-port pull-cache`)},
		{"Downloads", strings.Fields(`download-only arch bundle kit-source image-repository binary-mirror ca-cert`)},
		{"Network of pods and Services", strings.Fields(`cni network-policy ip-family pod-network-cidr service-cluster-ip-range
			node-port-range kube-proxy-mode dns-domain dns-search dns-replicas`)},
		{"Network of nodes", strings.Fields(`subnet static-ip network listen-address control-plane-endpoint`)},
		{"API server", strings.Fields(
			`apiserver-port apiserver-host-port apiserver-names apiserver-ips admission-plugins runtime-config`)},
		{"More settings of the cluster", strings.Fields(
			`feature-gates extra-config kubeadm-patch containerd-patch install-addons auto-pause-interval namespace kind-name`)},
		{"Only for some drivers", slices.Sorted(slices.Values(ofDrivers))},
	}
}

// take splits flags into the group's own and the rest.
func (g flagGroup) take(flags []*pflag.Flag) (own, rest []*pflag.Flag) {
	rest = slices.Clone(flags)
	for _, name := range g.names {
		if i := slices.IndexFunc(rest, func(flag *pflag.Flag) bool { return flag.Name == name }); i >= 0 {
			own = append(own, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return own, rest
}
