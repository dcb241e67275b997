// Package state has what devk stores of a cluster, as plain types and functions that do no I/O.
package state

import (
	"net/netip"
	"time"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
)

// Spec has a value for every setting. A field takes the value of the field of config.Cluster that has its name and type.
type Spec struct {
	Driver        string            `json:"Driver"`
	DriverOptions map[string]string `json:"DriverOptions,omitempty"`
	CPUs          config.Amount     `json:"CPUs"`
	MemoryMiB     config.Amount     `json:"Memory"`

	// From names the snapshot that the cluster was created from. It never changes after that.
	From string `json:"From,omitempty"`

	KitSource    string `json:"KitSource"`
	Bundle       string `json:"Bundle,omitempty"`
	BinaryMirror string `json:"BinaryMirror,omitempty"`
	// CACerts is PEM, so that the files it came from need not stay.
	CACerts string `json:"CACerts,omitempty"`
	// RegistryLogins are registries. Their passwords are looked up at each start, and never saved.
	RegistryLogins []string `json:"RegistryLogins,omitempty"`

	Subnet        netip.Prefix  `json:"Subnet,omitzero"`
	StaticIP      netip.Addr    `json:"StaticIP,omitzero"`
	ListenAddress netip.Addr    `json:"ListenAddress"`
	Ports         []driver.Port `json:"Ports,omitempty"`

	Mounts []driver.Mount `json:"Mounts,omitempty"`
	// APIServerHostPort is zero for any free port.
	APIServerHostPort uint16 `json:"APIServerHostPort,omitempty"`
	SharedNetwork     string `json:"SharedNetwork,omitempty"`
	KindName          string `json:"KindName,omitempty"`
	Namespace         string `json:"Namespace,omitempty"`
	// DNSSearch is empty for the domains that this computer searches, and has only config.NoDomain for none.
	DNSSearch []string `json:"DNSSearch,omitempty"`

	// Addons has the enabled ones, by name or by the path of their folder.
	Addons             map[string]bool `json:"Addons,omitempty"`
	Images             []string        `json:"Images,omitempty"`
	Charts             []config.Chart  `json:"Charts,omitempty"`
	RegistryMirrors    []string        `json:"RegistryMirror,omitempty"`
	InsecureRegistries []string        `json:"InsecureRegistry,omitempty"`
	ContainerdPatches  []string        `json:"ContainerdPatches,omitempty"`
	HostImages         bool            `json:"HostImages,omitempty"`
	// PullCache is a number of MiB. Anything else turns the cache off.
	PullCache string `json:"PullCache,omitempty"`
	// AutoPauseInterval is zero for the default.
	AutoPauseInterval time.Duration `json:"AutoPauseInterval,omitempty"`
	// RegistryPort is the registry addon's on this computer.
	RegistryPort uint16 `json:"RegistryPort"`
	// PublishedRegistry is the RegistryPort that the first node was created with, or zero if it had no registry then.
	PublishedRegistry uint16 `json:"PublishedRegistry,omitempty"`

	Kubernetes Kubernetes `json:"KubernetesConfig"`
}

// Kubernetes is the part of a spec that kubeadm acts on.
type Kubernetes struct {
	Version         string       `json:"KubernetesVersion"`
	ImageRepository string       `json:"ImageRepository,omitempty"`
	APIServerPort   uint16       `json:"APIServerPort"`
	APIServerNames  []string     `json:"APIServerNames,omitempty"`
	APIServerIPs    []netip.Addr `json:"APIServerIPs,omitempty"`
	ServiceCIDR     netip.Prefix `json:"ServiceCIDR"`
	PodCIDR         netip.Prefix `json:"PodCIDR"`
	// The IPv6 ranges count only with DualStack.
	DualStack     bool         `json:"DualStack,omitempty"`
	ServiceCIDRv6 netip.Prefix `json:"ServiceCIDRv6,omitzero"`
	PodCIDRv6     netip.Prefix `json:"PodCIDRv6,omitzero"`
	// CNI is one of the named pod networks, or an absolute path.
	CNI              string   `json:"CNI"`
	NodePortRange    string   `json:"NodePortRange,omitempty"`
	AdmissionPlugins []string `json:"AdmissionPlugins,omitempty"`
	// Endpoint is the VirtualIP that the user chose, if any.
	Endpoint     netip.Addr           `json:"ControlPlaneEndpoint,omitzero"`
	DNSDomain    string               `json:"DNSDomain"`
	FeatureGates map[string]bool      `json:"FeatureGates,omitempty"`
	ExtraOptions []config.ExtraOption `json:"ExtraOptions,omitempty"`

	RuntimeConfig []string `json:"RuntimeConfig,omitempty"`
	// KubeProxyMode is empty for iptables, and DNSReplicas zero for the default.
	KubeProxyMode  string   `json:"KubeProxyMode,omitempty"`
	DNSReplicas    uint16   `json:"DNSReplicas,omitempty"`
	KubeadmPatches []string `json:"KubeadmPatches,omitempty"`
}

// DefaultSpec is the spec of a new cluster before any setting. It has no version of Kubernetes yet.
func DefaultSpec() Spec {
	return Spec{
		CPUs: config.Unset, MemoryMiB: config.Unset, KitSource: "auto", ListenAddress: netip.MustParseAddr("127.0.0.1"),
		Addons:       map[string]bool{StorageAddon: true, LoadBalancerAddon: true, NetworkPolicyAddon: true},
		RegistryPort: 5000, PullCache: "10240",
		Kubernetes: Kubernetes{
			APIServerPort: 8443,
			ServiceCIDR:   netip.MustParsePrefix("10.96.0.0/12"),
			PodCIDR:       netip.MustParsePrefix("10.244.0.0/16"),
			ServiceCIDRv6: netip.MustParsePrefix("fd00:10:96::/112"),
			PodCIDRv6:     netip.MustParsePrefix("fd00:10:244::/48"),
			CNI:           config.AutoCNI,
			DNSDomain:     "cluster.local",
		},
	}
}

// HasSetUp reports whether the cluster is to have images or charts.
func (s Spec) HasSetUp() bool { return len(s.Images)+len(s.Charts) > 0 }

// DNSAddress is the tenth of the service range, where kubeadm puts CoreDNS.
func (k Kubernetes) DNSAddress() netip.Addr {
	address := k.ServiceCIDR.Addr()
	for range 10 {
		address = address.Next()
	}
	return address
}

// WantedSubnet is the subnet that the user chose, outright or through --static-ip.
func (s Spec) WantedSubnet() (netip.Prefix, bool) {
	if !s.Subnet.IsValid() && s.StaticIP.IsValid() {
		return netip.PrefixFrom(s.StaticIP, 24).Masked(), true
	}
	return s.Subnet, s.Subnet.IsValid()
}

// validate checks the settings against each other.
func validate(s Spec) error {
	type namedRange struct {
		flag   string
		prefix netip.Prefix
	}
	ranges := []namedRange{{"--service-cluster-ip-range", s.Kubernetes.ServiceCIDR}, {"--pod-network-cidr", s.Kubernetes.PodCIDR}}
	if subnet, wanted := s.WantedSubnet(); wanted {
		ranges = append(ranges, namedRange{"--subnet", subnet})
		if err := checkUsable(s.StaticIP, subnet); err != nil {
			return err
		}
	}
	if s.Kubernetes.DualStack {
		ranges = append(ranges, namedRange{"--service-cluster-ip-range", s.Kubernetes.ServiceCIDRv6},
			namedRange{"--pod-network-cidr", s.Kubernetes.PodCIDRv6})
	}
	for i, a := range ranges {
		for _, b := range ranges[i+1:] {
			if a.prefix.Overlaps(b.prefix) {
				return reason.Usage.New("{first} {firstRange} overlaps {second} {secondRange}",
					"first", a.flag, "firstRange", a.prefix.String(), "second", b.flag, "secondRange", b.prefix.String()).
					WithFix("Choose ranges that do not overlap.")
			}
		}
	}
	return checkPortsDistinct(listening(s, s.Ports))
}
