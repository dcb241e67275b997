package profile

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"devk/pkg/internal/kit"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

// Values are settings as the user typed them, by flag name. A list may have several.
type Values map[string][]string

// Last returns the value of a setting that is not a list.
func (v Values) Last(name string) (value string, given bool) {
	if len(v[name]) == 0 {
		return "", false
	}
	return v[name][len(v[name])-1], true
}

// Setting is a flag of `devk start` that is saved in the spec.
type Setting struct {
	Name, Short string
	Help        msg.Template
	access
}

// access is how a setting reads and writes its part of a spec.
type access struct {
	apply func(spec *Spec, values []string) error
	// show returns values that apply would take. It is nil for a setting that cannot change, or that another shows.
	show func(spec Spec) []string
	// split is set for a list that + and - can edit. It returns the items in one value.
	split func(value string) []string
}

// Settings lists all but the driver and its options.
func Settings() []Setting {
	return []Setting{
		{"kubernetes-version", "", "Kubernetes version, such as 1.36, v1.37.3 or stable (default stable)",
			one(func(s *Spec) *string { return &s.Kubernetes.Version }, parseVersion)},
		{"cpus", "", "CPUs for the node: a number, max or no-limit (default no-limit in a container, 2 in a VM)",
			one(func(s *Spec) *Amount { return &s.CPUs }, parseCPUs)},
		{"memory", "m", "Memory for the node, such as 4096 or 4g, or max or no-limit (default no-limit in a container, a quarter of the host's in a VM)",
			one(func(s *Spec) *Amount { return &s.MemoryMiB }, parseMemory)},
		{"nodes", "n", "Number of nodes (default 1)", checked(parseNodeCount)},
		{"ha", "", "Run three control planes behind one address", checked(strconv.ParseBool)},
		{"control-plane-endpoint", "", "Unused IPv4 address for the control planes to share (default: one in the cluster's subnet)",
			one(func(s *Spec) *netip.Addr { return &s.Kubernetes.Endpoint }, parseEndpoint)},
		{"cni", "", "Pod network: auto, bridge, flannel, false, or the path of a CNI config or of manifests (default auto)", access{apply: applyCNI}},
		{"network-policy", "", "Enforce NetworkPolicies (default true, unless the pod network is your own)", access{apply: applyNetworkPolicy}},
		{"ip-family", "", "ipv4, or dual for IPv6 too (default ipv4)",
			one(func(s *Spec) *bool { return &s.Kubernetes.DualStack }, parseIPFamily)},
		{"node-port-range", "", "Range of NodePorts (default 30000-32767)",
			one(func(s *Spec) *string { return &s.Kubernetes.NodePortRange }, parseNodePortRange)},
		{"admission-plugins", "", "Admission plug-ins to enable besides the default ones",
			many(func(s *Spec) *[]string { return &s.Kubernetes.AdmissionPlugins }, parsePluginName)},
		{"ports", "", "Ports to publish, as [[HOST_IP:]HOST_PORT:]NODE_PORT[/udp]", access{apply: applyPorts}},
		{"listen-address", "", "Host address for the API server and --ports (default 127.0.0.1)",
			one(func(s *Spec) *netip.Addr { return &s.ListenAddress }, parseAddress)},
		{"static-ip", "", "Private IPv4 address for the node",
			one(func(s *Spec) *netip.Addr { return &s.StaticIP }, parseStaticIP)},
		{"subnet", "", "Subnet of the cluster's network (default: the first that is free)",
			one(func(s *Spec) *netip.Prefix { return &s.Subnet }, parseSubnet)},
		{"apiserver-port", "", "Port of the API server inside the node (default 8443)",
			one(func(s *Spec) *uint16 { return &s.Kubernetes.APIServerPort }, parseAPIPort)},
		{"apiserver-names", "", "More names for the API server's certificate",
			many(func(s *Spec) *[]string { return &s.Kubernetes.APIServerNames }, parseCertificateName)},
		{"apiserver-ips", "", "More addresses for the API server's certificate",
			many(func(s *Spec) *[]netip.Addr { return &s.Kubernetes.APIServerIPs }, parseAddress)},
		{"service-cluster-ip-range", "", "Range of Services' addresses, and one for IPv6 after a comma (default 10.96.0.0/12)", access{apply: applyServiceRanges}},
		{"pod-network-cidr", "", "Range of pods' addresses, and one for IPv6 after a comma (default 10.244.0.0/16)", access{apply: applyPodRanges}},
		{"dns-domain", "", "The cluster's DNS domain (default cluster.local)",
			one(func(s *Spec) *string { return &s.Kubernetes.DNSDomain }, parseDomain)},
		{"feature-gates", "", "Feature gates for all components, as Name=true,Other=false. +Name=true adds to the saved ones, and -Name removes one", access{applyFeatureGates, showFeatureGates, splitCommas}},
		{"extra-config", "", "A component's flag, as COMPONENT.KEY=VALUE, for apiserver, controller-manager, scheduler, etcd, kubelet or kube-proxy; may be repeated. +COMPONENT.KEY=VALUE adds to the saved ones, and -COMPONENT.KEY removes one", access{applyExtraConfig, showExtraConfig, splitNothing}},
		{"kit-source", "", "Where to get Kubernetes if it is not cached: auto, upstream or packages (default auto)",
			one(func(s *Spec) *kit.Source { return &s.KitSource }, parseKitSource)},
		{"image-repository", "", "Mirror of registry.k8s.io to fetch Kubernetes' images from",
			one(func(s *Spec) *string { return &s.Kubernetes.ImageRepository }, parseRepository)},
		{"registry-login", "", "Registries that pods may pull from with your Docker login, which is copied to the node at each start",
			many(func(s *Spec) *[]string { return &s.RegistryLogins }, parseRegistryHost)},
		{"binary-mirror", "", "Mirror of https://dl.k8s.io/release to fetch Kubernetes' programs from",
			access{apply: one(func(s *Spec) *string { return &s.BinaryMirror }, parseMirror).apply, show: showBinaryMirror}},
		{"ca-cert", "", "PEM file of a CA that downloads and nodes should trust; may be repeated", access{apply: applyCACerts, show: showCACerts}},
		{"install-addons", "", "Whether to enable the default addons (default true)", access{apply: applyInstallAddons}},
		{"addons", "", "Addons to enable: names, or folders of manifests", access{apply: applyAddons, show: showAddons}},
		{"registry-port", "", "Port of the registry addon on this computer (default 5000)",
			one(func(s *Spec) *uint16 { return &s.RegistryPort }, parseRegistryPort)},
		{"registry-mirror", "", "Mirrors of Docker Hub for the nodes",
			many(func(s *Spec) *[]string { return &s.RegistryMirrors }, parseRegistryMirror)},
		{"insecure-registry", "", "Registries that nodes may use without TLS or with any certificate, as HOST[:PORT]",
			many(func(s *Spec) *[]string { return &s.InsecureRegistries }, parseInsecureRegistry)},
		{"mount-string", "", "A folder to share with every node, as HOST_FOLDER:NODE_FOLDER[:ro]; may be repeated", access{apply: applyMounts}},
	}
}

// With returns the spec with the given settings in place of its own.
func (s Spec) With(values Values) (Spec, error) {
	for _, setting := range Settings() {
		if given := values[setting.Name]; len(given) > 0 {
			given, err := setting.edited(s, given)
			if err == nil {
				err = setting.apply(&s, given)
			}
			if err != nil {
				return Spec{}, Invalid(setting.Name, err)
			}
		}
	}
	return s, s.validate()
}

// Invalid is the error for a flag's value, unless err already says it better.
func Invalid(flag string, err error) error {
	if _, known := errors.AsType[*reason.Error](err); known {
		return err
	}
	return reason.Usage.New("--{flag} is not valid", "flag", flag).Because(err).WithFix("See what it takes with: devk start --help")
}

func one[T comparable](field func(*Spec) *T, parse func(string) (T, error)) access {
	return access{
		apply: func(spec *Spec, values []string) (err error) {
			*field(spec), err = parse(strings.TrimSpace(values[len(values)-1]))
			return err
		},
		show: func(spec Spec) []string {
			var zero T
			if *field(&spec) == zero {
				return nil
			}
			return []string{fmt.Sprint(*field(&spec))}
		},
	}
}

// checked is for a setting that shapes the list of nodes, and has no field of its own.
func checked[T comparable](parse func(string) (T, error)) access {
	return one(func(*Spec) *T { return new(T) }, parse)
}

func many[T any](field func(*Spec) *[]T, parse func(string) (T, error)) access {
	return access{
		apply: func(spec *Spec, values []string) error {
			var all []T
			for _, item := range SplitList(values) {
				parsed, err := parse(item)
				if err != nil {
					return err
				}
				all = append(all, parsed)
			}
			*field(spec) = all
			return nil
		},
		show: func(spec Spec) (items []string) {
			for _, item := range *field(&spec) {
				items = append(items, fmt.Sprint(item))
			}
			return items
		},
		split: splitCommas,
	}
}

// SplitList joins repeated and comma-separated values, and drops empty ones.
func SplitList(values []string) []string {
	items := strings.Split(strings.Join(values, ","), ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}
