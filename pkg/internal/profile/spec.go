// Package profile holds what a cluster should be, and keeps it on disk.
package profile

import (
	"cmp"
	"net/netip"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/reason"
)

// Amount is a number of CPUs or MiB. Only NoLimit and real amounts are ever saved.
type Amount int

// The amounts that depend on the driver and its host.
const (
	NoLimit Amount = 0
	Max     Amount = -1
	Unset   Amount = -2
)

// Spec is what the user asked for.
type Spec struct {
	Driver        string            `json:"Driver"`
	DriverOptions map[string]string `json:"DriverOptions,omitempty"`
	CPUs          Amount            `json:"CPUs"`
	MemoryMiB     Amount            `json:"Memory"`

	KitSource    kit.Source `json:"KitSource"`
	BinaryMirror string     `json:"BinaryMirror,omitempty"`
	// CACerts is PEM, so that the files it came from need not stay.
	CACerts string `json:"CACerts,omitempty"`
	// RegistryLogins are registries. Their passwords are looked up at each start, and never saved.
	RegistryLogins []string `json:"RegistryLogins,omitempty"`

	Subnet        netip.Prefix  `json:"Subnet,omitzero"`
	StaticIP      netip.Addr    `json:"StaticIP,omitzero"`
	ListenAddress netip.Addr    `json:"ListenAddress"`
	Ports         []driver.Port `json:"Ports,omitempty"`

	Mounts []driver.Mount `json:"Mounts,omitempty"`

	// Addons has the enabled ones, by name or by the path of their folder.
	Addons             map[string]bool `json:"Addons,omitempty"`
	RegistryMirrors    []string        `json:"RegistryMirror,omitempty"`
	InsecureRegistries []string        `json:"InsecureRegistry,omitempty"`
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
	Endpoint     netip.Addr      `json:"ControlPlaneEndpoint,omitzero"`
	DNSDomain    string          `json:"DNSDomain"`
	FeatureGates map[string]bool `json:"FeatureGates,omitempty"`
	ExtraOptions []ExtraOption   `json:"ExtraOptions,omitempty"`
}

// ExtraOption is one --extra-config.
type ExtraOption struct {
	Component string `json:"Component"`
	Key       string `json:"Key"`
	Value     string `json:"Value"`
}

// DefaultSpec is the spec of a new cluster before any setting.
func DefaultSpec() Spec {
	return Spec{
		CPUs: Unset, MemoryMiB: Unset, KitSource: kit.Auto, ListenAddress: hostnet.Loopback(),
		Addons: defaultAddons(), RegistryPort: 5000,
		Kubernetes: Kubernetes{
			Version:       kit.Releases()[0].Version,
			APIServerPort: 8443,
			ServiceCIDR:   netip.MustParsePrefix("10.96.0.0/12"),
			PodCIDR:       netip.MustParsePrefix("10.244.0.0/16"),
			ServiceCIDRv6: netip.MustParsePrefix("fd00:10:96::/112"),
			PodCIDRv6:     netip.MustParsePrefix("fd00:10:244::/48"),
			CNI:           AutoCNI,
			DNSDomain:     "cluster.local",
		},
	}
}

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

// PublishedPorts returns the ports with the listen address filled in.
func (s Spec) PublishedPorts() []driver.Port {
	ports := slices.Clone(s.Ports)
	for i := range ports {
		ports[i].HostIP = cmp.Or(ports[i].HostIP, s.ListenAddress)
	}
	return ports
}

// validate checks the settings against each other.
func (s Spec) validate() error {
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
		ranges = append(ranges, namedRange{"--service-cluster-ip-range", s.Kubernetes.ServiceCIDRv6}, namedRange{"--pod-network-cidr", s.Kubernetes.PodCIDRv6})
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
	return checkPortsDistinct(s.PublishedPorts())
}

// CheckChange refuses what cannot change on a cluster that was made from old.
func (s Spec) CheckChange(old Spec) error {
	k, oldK := s.Kubernetes, old.Kubernetes
	for _, setting := range []struct {
		flag string
		same bool
	}{
		{"apiserver-port", k.APIServerPort == oldK.APIServerPort},
		{"service-cluster-ip-range", k.ServiceCIDR == oldK.ServiceCIDR && k.ServiceCIDRv6 == oldK.ServiceCIDRv6},
		{"pod-network-cidr", k.PodCIDR == oldK.PodCIDR && k.PodCIDRv6 == oldK.PodCIDRv6},
		{"ip-family", k.DualStack == oldK.DualStack},
		{"cni", k.CNI == oldK.CNI},
		{"dns-domain", k.DNSDomain == oldK.DNSDomain},
		{"subnet", s.Subnet == old.Subnet},
		{"static-ip", s.StaticIP == old.StaticIP},
		{"listen-address", s.ListenAddress == old.ListenAddress},
		{"ports", slices.Equal(s.Ports, old.Ports)},
		{"mount-string", slices.Equal(s.Mounts, old.Mounts)},
	} {
		if !setting.same {
			return CannotChange(setting.flag)
		}
	}
	return nil
}

// CannotChange is the error for a flag that differs from what the cluster was made with.
func CannotChange(flag string) error {
	return reason.FixedSetting.New("--{flag} cannot change on a cluster that exists", "flag", flag)
}
