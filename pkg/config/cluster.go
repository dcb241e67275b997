// Package config is the typed description of a cluster. Flags, variables, cluster files
// and Go programs all arrive here. It reads no file, and knows no addon, kit or driver by name.
package config

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"devk/pkg/driver"
)

// Cluster is what a user asks for. A nil field is not given: it keeps the value that the
// cluster has, or takes the default. An empty list that is not nil clears the saved one.
//
// A setting's flag, variable, key in a cluster file, schema and help follow from its tags.
// Its format names a parser in formats.go, and fixed marks one that cannot change once the cluster exists.
type Cluster struct {
	Driver            *string `flag:"driver" short:"d" key:"driver" format:"driver" help:"One of {drivers} (default: the first that is healthy)"`
	KubernetesVersion *string `flag:"kubernetes-version" key:"kubernetesVersion" format:"version" help:"Kubernetes version, such as 1.36, v1.37.3 or stable (default stable)"`
	CPUs              *Amount `flag:"cpus" key:"cpus" format:"cpus" help:"CPUs for the node: a number, max or no-limit (default no-limit in a container, 2 in a VM)"`
	MemoryMiB         *Amount `flag:"memory" short:"m" key:"memory" format:"memory" help:"Memory for the node, such as 4096 or 4g, or max or no-limit (default no-limit in a container, a quarter of the host's in a VM)"`

	From *string `flag:"from" key:"from" format:"origin" help:"A snapshot to create the cluster from: a file, oci://REFERENCE or cluster://PROFILE[/SNAPSHOT]"`

	// Nodes are all that the cluster should have. NodeCount and HA add to them.
	Nodes     []NodeSpec
	NodeCount *int        `flag:"nodes" short:"n" key:"nodeCount" format:"node count" help:"Number of nodes (default 1)"`
	HA        *bool       `flag:"ha" key:"ha" format:"bool" help:"Run three control planes behind one address"`
	Endpoint  *netip.Addr `flag:"control-plane-endpoint" key:"controlPlaneEndpoint" format:"endpoint" help:"Unused IPv4 address for the control planes to share (default: one in the cluster's subnet)"`

	CNI           *string        `flag:"cni" key:"cni" format:"cni" fixed:"true" help:"Pod network: auto, bridge, calico, cilium, flannel, false, or the path of a CNI config or of manifests (default auto)"`
	NetworkPolicy *bool          `flag:"network-policy" key:"networkPolicy" format:"bool" help:"Enforce NetworkPolicies (default true, unless the pod network is your own)"`
	IPFamily      *string        `flag:"ip-family" key:"ipFamily" format:"family" fixed:"true" help:"ipv4, or dual for IPv6 too (default ipv4)"`
	ServiceRanges []netip.Prefix `flag:"service-cluster-ip-range" key:"serviceCIDR" format:"service ranges" fixed:"true" help:"Range of Services' addresses, and one for IPv6 after a comma (default 10.96.0.0/12)"`
	PodRanges     []netip.Prefix `flag:"pod-network-cidr" key:"podCIDR" format:"pod ranges" fixed:"true" help:"Range of pods' addresses, and one for IPv6 after a comma (default 10.244.0.0/16)"`
	DNSDomain     *string        `flag:"dns-domain" key:"dnsDomain" format:"domain" fixed:"true" help:"The cluster's DNS domain (default cluster.local)"`
	DNSSearch     []string       `flag:"dns-search" key:"dnsSearch" format:"search domains" fixed:"true" help:"Domains that pods search after the cluster's own, or . for none (default: those of this computer)"`
	NodePortRange *string        `flag:"node-port-range" key:"nodePortRange" format:"port range" help:"Range of NodePorts (default 30000-32767)"`

	Subnet        *netip.Prefix `flag:"subnet" key:"subnet" format:"subnet" fixed:"true" help:"Subnet of the cluster's network (default: the first that is free)"`
	StaticIP      *netip.Addr   `flag:"static-ip" key:"staticIP" format:"private address" fixed:"true" help:"Private IPv4 address for the node"`
	ListenAddress *netip.Addr   `flag:"listen-address" key:"listenAddress" format:"address" fixed:"true" help:"Host address for the API server and --ports (default 127.0.0.1)"`
	Ports         []Port        `flag:"ports" key:"ports" format:"ports" help:"Ports to publish, as [[HOST_IP:]HOST_PORT:]NODE_PORT[/udp]. +MAPPING adds to the saved ones, and -MAPPING removes one"`
	Mounts        []Mount       `flag:"mount-string" key:"mounts" format:"mounts" help:"A folder to share with every node, as HOST_FOLDER:NODE_FOLDER[:ro]; may be repeated. + and - edit the saved ones"`

	SharedNetwork *string `flag:"network" key:"network" format:"network" fixed:"true" help:"An engine's network to join, with the addresses that it gives. It is made if it is missing, and never removed"`
	KindName      *string `flag:"kind-name" key:"kindName" format:"kind name" fixed:"true" help:"Label the nodes as kind does those of a cluster of this name, for tools such as ko"`
	Namespace     *string `flag:"namespace" key:"namespace" format:"namespace" help:"Namespace of the cluster's kubectl context"`

	APIServerPort     *uint16         `flag:"apiserver-port" key:"apiserverPort" format:"API port" fixed:"true" help:"Port of the API server inside the node (default 8443)"`
	APIServerHostPort *uint16         `flag:"apiserver-host-port" key:"apiserverHostPort" format:"port" help:"Port at which this computer publishes the API server (default: one that is free)"`
	APIServerNames    []string        `flag:"apiserver-names" key:"certificateNames" format:"certificate names" help:"More names for the API server's certificate"`
	APIServerIPs      []netip.Addr    `flag:"apiserver-ips" key:"certificateIPs" format:"addresses" help:"More addresses for the API server's certificate"`
	AdmissionPlugins  []string        `flag:"admission-plugins" key:"admissionPlugins" format:"plug-ins" help:"Admission plug-ins to enable besides the default ones"`
	FeatureGates      map[string]bool `flag:"feature-gates" key:"featureGates" format:"gates" help:"Feature gates for all components, as Name=true,Other=false. +Name=true adds to the saved ones, and -Name removes one"`
	ExtraOptions      []ExtraOption   `flag:"extra-config" key:"extraConfig" format:"options" help:"A component's flag, as COMPONENT.KEY=VALUE, for apiserver, controller-manager, scheduler, etcd, kubelet or kube-proxy; may be repeated. +COMPONENT.KEY=VALUE adds to the saved ones, and -COMPONENT.KEY removes one"`

	RuntimeConfig     []string `flag:"runtime-config" key:"runtimeConfig" format:"APIs" help:"APIs to turn on or off, as GROUP/VERSION=true"`
	KubeProxyMode     *string  `flag:"kube-proxy-mode" key:"kubeProxyMode" format:"proxy mode" fixed:"true" help:"iptables, nftables, ipvs, or none for no kube-proxy (default iptables)"`
	DNSReplicas       *uint16  `flag:"dns-replicas" key:"dnsReplicas" format:"replicas" help:"Number of CoreDNS pods (default 1, or 2 with several control planes)"`
	KubeadmPatches    []string `flag:"kubeadm-patch" key:"kubeadmPatches" format:"kubeadm patches" help:"YAML with a kind, to merge into kubeadm's configuration, or with a jsonPatch; may be repeated"`
	ContainerdPatches []string `flag:"containerd-patch" key:"containerdPatches" format:"containerd patches" help:"TOML to merge into containerd's configuration; may be repeated"`

	InstallAddons *bool    `flag:"install-addons" key:"installAddons" format:"bool" help:"Whether to enable the default addons (default true)"`
	Addons        []string `flag:"addons" key:"addons" format:"addons" help:"Addons to enable: names, or folders of manifests"`
	RegistryPort  *uint16  `flag:"registry-port" key:"registryPort" format:"registry port" help:"Port of the registry addon on this computer (default 5000)"`

	// Images and Charts are the cluster's set-up. They are installed in this order, and then the addons that are folders.
	Images []string `flag:"images" key:"images" format:"images" help:"Images to load into every node, from your engine or else from their registries"`
	Charts []Chart

	Bundle             *string        `flag:"bundle" key:"bundle" format:"bundle" help:"A bundle to take Kubernetes from: a file, or oci://REFERENCE in a registry"`
	KitSource          *string        `flag:"kit-source" key:"kitSource" format:"source" help:"Where to get Kubernetes if it is not cached: auto, upstream or packages (default auto)"`
	ImageRepository    *string        `flag:"image-repository" key:"imageRepository" format:"repository" help:"Mirror of registry.k8s.io to fetch Kubernetes' images from"`
	BinaryMirror       *string        `flag:"binary-mirror" key:"binaryMirror" format:"mirror" help:"Mirror of https://dl.k8s.io/release to fetch Kubernetes' programs from"`
	RegistryLogins     []string       `flag:"registry-login" key:"registryLogins" format:"registries" help:"Registries that pods may pull from with your Docker login, which is copied to the node at each start"`
	RegistryMirrors    []string       `flag:"registry-mirror" key:"registryMirrors" format:"registry mirrors" help:"Mirrors for the nodes: a URL for Docker Hub, or REGISTRY=URL"`
	InsecureRegistries []string       `flag:"insecure-registry" key:"insecureRegistries" format:"insecure registries" help:"Registries that nodes may use without TLS or with any certificate, as HOST[:PORT] or a range of addresses"`
	HostImages         *bool          `flag:"host-images" key:"hostImages" format:"bool" help:"Let nodes take any image from this computer's Docker or Podman before they ask a registry"`
	PullCache          *string        `flag:"pull-cache" key:"pullCache" format:"limit" help:"How much to keep of what nodes pull without a login, for all clusters: a size, or off (default 10g)"`
	AutoPauseInterval  *time.Duration `flag:"auto-pause-interval" key:"autoPauseInterval" format:"interval" help:"How long a cluster with the addon auto-pause may go unused before it sleeps (default 1m)"`
	CACertFiles        []string       `flag:"ca-cert" key:"caCerts" format:"files" help:"PEM file of a CA that downloads and nodes should trust; may be repeated"`
	// CACerts is PEM. The content of CACertFiles is added to it.
	CACerts *string

	// DriverOptions are the settings that only some drivers take, by their flags' names, as in "disk-size".
	DriverOptions map[string]string
	// Edits change single items of the lists above, or of the saved ones where those are nil.
	Edits []Edit
}

type (
	// Port publishes a node's port on this computer.
	Port = driver.Port
	// Mount shows a folder of this computer in a node.
	Mount = driver.Mount
)

// Overridden returns the cluster with all that is given in top in place of its own.
func (c Cluster) Overridden(top Cluster) Cluster {
	options := map[string]string{}
	maps.Copy(options, c.DriverOptions)
	maps.Copy(options, top.DriverOptions)
	replaced := top.Values()
	edits := slices.DeleteFunc(slices.Clone(c.Edits), func(edit Edit) bool { return replaced[edit.Flag] != nil })

	merged := reflect.ValueOf(&c).Elem()
	for i := range merged.NumField() {
		if field := reflect.ValueOf(top).Field(i); !field.IsNil() {
			merged.Field(i).Set(field)
		}
	}
	c.DriverOptions, c.Edits = options, slices.Concat(edits, top.Edits)
	return c
}

// Checked returns the cluster as the flags' parsers would have made it, or the first fault that they find.
func (c Cluster) Checked() (Cluster, error) {
	parsed, err := Parse(c.Values())
	if err != nil {
		return Cluster{}, err
	}
	parsed.Nodes, parsed.Charts, parsed.CACerts, parsed.Edits = c.Nodes, c.Charts, c.CACerts, c.Edits
	if err := CheckCharts(c.Charts); err != nil {
		return Cluster{}, err
	}
	return parsed, CheckNodes(c.Nodes)
}
