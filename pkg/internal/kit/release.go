package kit

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"devk/pkg/internal/reason"
)

// Versions of what every kit holds besides Kubernetes.
const (
	containerdVersion = "2.2.3"
	runcVersion       = "1.4.1"
	cniVersion        = "1.9.0"
	crictlVersion     = "1.34.0"
)

// Registry is where Kubernetes publishes its images. Nodes know them by these
// names wherever they were fetched from.
const Registry = "registry.k8s.io"

// Release is a Kubernetes version and the versions of what kubeadm runs with it.
type Release struct {
	// Version is complete, as in v1.34.3.
	Version string
	Etcd    string
	CoreDNS string
	Pause   string
}

// Releases lists the default patch of each supported minor version, newest first.
// The other versions are those of `kubeadm config images list`.
func Releases() []Release {
	return []Release{
		{Version: "v1.34.3", Etcd: "3.6.5-0", CoreDNS: "v1.12.1", Pause: "3.10.1"},
		{Version: "v1.33.4", Etcd: "3.5.21-0", CoreDNS: "v1.12.0", Pause: "3.10"},
	}
}

// Resolve turns what a user calls a version into a release, with no network.
func Resolve(version string) (Release, error) {
	releases := Releases()
	text := strings.ToLower(strings.TrimSpace(version))
	if slices.Contains([]string{"", "stable", "latest", "newest"}, text) {
		return releases[0], nil
	}
	var supported []string
	parts := regexp.MustCompile(`^v?(\d+\.\d+)(\.(?:0|[1-9]\d{0,2}))?$`).FindStringSubmatch(text)
	for _, release := range releases {
		supported = append(supported, release.Minor())
		if parts == nil || parts[1] != release.Minor() {
			continue
		}
		if parts[2] != "" {
			release.Version = "v" + parts[1] + parts[2]
		}
		return release, nil
	}
	return Release{}, reason.UnsupportedVersion.New("devk cannot run Kubernetes version \"{version}\"", "version", version).
		WithFix("Pass --kubernetes-version with stable, or a release of {supported}.", "supported", strings.Join(supported, ", "))
}

// Minor is the version without its patch, as in 1.34.
func (r Release) Minor() string { return r.Version[1:strings.LastIndex(r.Version, ".")] }

func (r Release) componentImage(component string) string {
	return Registry + "/" + component + ":" + r.Version
}
func (r Release) etcdImage() string    { return Registry + "/etcd:" + r.Etcd }
func (r Release) coreDNSImage() string { return Registry + "/coredns/coredns:" + r.CoreDNS }
func (r Release) pauseImage() string   { return Registry + "/pause:" + r.Pause }

func imageComponents() []string {
	return []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"}
}

func nodePrograms() []string { return []string{"kubeadm", "kubelet", "kubectl"} }

func containerdPrograms() []string { return []string{"containerd", "containerd-shim-runc-v2", "ctr"} }

// cniPlugins maps each plug-in to its package in the plug-ins' module.
func cniPlugins() map[string]string {
	return map[string]string{
		"bridge": "plugins/main/bridge", "ptp": "plugins/main/ptp", "loopback": "plugins/main/loopback",
		"host-local": "plugins/ipam/host-local", "portmap": "plugins/meta/portmap", "bandwidth": "plugins/meta/bandwidth",
	}
}

// CNIPlugins names the plug-ins that every node has.
func CNIPlugins() []string { return slices.Sorted(maps.Keys(cniPlugins())) }

// SystemPackages lists the Debian packages of every node.
func SystemPackages() []string {
	return []string{"systemd", "iptables", "nftables", "conntrack", "iproute2", "ca-certificates", "curl", "procps", "sudo", "sshfs"}
}
