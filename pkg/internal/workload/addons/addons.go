// Package addons installs what a cluster has besides Kubernetes itself.
package addons

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/artifact/extras"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/report/suggest"
	"devk/pkg/internal/state"
)

//go:embed files
var embedded embed.FS

// Addons that other code treats specially.
const (
	Storage       = state.StorageAddon
	Registry      = state.RegistryAddon
	LoadBalancer  = state.LoadBalancerAddon
	Dashboard     = "dashboard"
	Flannel       = "flannel"
	NetworkPolicy = state.NetworkPolicyAddon
)

// RegistryNodePort is where the registry listens on the first node's address.
const RegistryNodePort = 5000

// Addon is an addon that comes with devk, or a user's folder of manifests.
type Addon struct {
	// Name is a word, or for a user's addon the absolute path of its folder.
	Name    string
	Summary msg.Template
	Images  []extras.Image

	aliases []string
	// manifests name templates among the embedded files.
	manifests []string
	// published are the makers' own manifests, which go first. values names the embedded file with a chart's
	// values, and edits the template of devk's changes to the objects.
	published     extras.Manifests
	values, edits string
	// sharedVersion is set if others install the published definitions too. It is the version that theirs must serve.
	sharedVersion string
	// newerKinds are kinds in the manifest that older versions of Kubernetes lack. The addon does without them there.
	newerKinds []string
	modules    []kernelModule
	probes     []probe
	// awaitNodes returns when the node agents do the addon's work.
	awaitNodes func(ctx context.Context, facts Facts, runners []driver.Runner) error
	// onNodes says what every node needs in order to have the addon, or to be rid of it.
	onNodes func(facts Facts, enabled bool) []provision.Change
	// job names the node agent's job for the addon, if that leaves something in the cluster.
	job string
}

// probe is a path of the API server whose answer has wants in it once an addon works.
type probe struct{ path, wants string }

// Facts are what manifests may depend on.
type Facts struct {
	Node         string
	NodeIP       netip.Addr
	DNSDomain    string
	RegistryPort uint16
	// RegistryClients are the addresses that may connect to the registry.
	RegistryClients []netip.Prefix
	// PodCIDRv6 is zero unless the cluster is dual-stack.
	PodCIDR, PodCIDRv6 netip.Prefix
	// Bridged is true if pods on one node reach each other without being routed.
	Bridged bool
	// Ingress and Gateway say which of the addons that share Traefik are enabled.
	Ingress, Gateway bool
}

// All lists devk's own addons.
func All() []Addon {
	traefikAnswers := probe{path: "/api/v1/namespaces/traefik/services/traefik-health:8080/proxy/ping"}
	calico, calicoImages := extras.Calico()
	cilium, ciliumImages := extras.Cilium()
	headlamp, headlampImages := extras.Headlamp()
	return []Addon{
		{Name: state.AutoPauseAddon, Summary: "Sleep while nobody uses the cluster", manifests: []string{"auto-pause.yaml"}},
		{Name: "buildkit", Summary: "BuildKit, to build images with no engine on this computer", Images: []extras.Image{extras.BuildKit()}},
		{
			Name: config.CalicoCNI, Summary: "Calico as the pod network, for a cluster that is made with --cni=calico",
			Images: calicoImages, published: calico, edits: "calico-edits.yaml", modules: []kernelModule{tunnels()},
		},
		{
			Name: config.CiliumCNI, Summary: "Cilium as the pod network, for a cluster that is made with --cni=cilium",
			Images: ciliumImages, published: cilium, values: "cilium-values.yaml", modules: []kernelModule{tunnels(), packetHooks()},
		},
		{
			Name: Dashboard, aliases: []string{"headlamp"}, Summary: "Headlamp, the web interface that devk dashboard opens",
			Images: headlampImages, published: headlamp, edits: "dashboard-edits.yaml", manifests: []string{"dashboard.yaml"},
			probes: []probe{{path: "/api/v1/namespaces/kube-system/services/headlamp:80/proxy/config"}},
		},
		{
			Name: Flannel, Summary: "VXLAN tunnels that carry pods' traffic between nodes",
			Images: []extras.Image{extras.Flannel()}, manifests: []string{"flannel.yaml"}, modules: []kernelModule{bridgeFilter()},
		},
		{
			Name: state.GatewayAddon, aliases: []string{"gateway-api"},
			Summary: "Gateway API, served by Traefik on the node's ports 80 and 443",
			Images:  []extras.Image{extras.Traefik()}, published: extras.GatewayAPI(), sharedVersion: "v1",
			manifests: []string{"gateway.yaml", "traefik.yaml"},
			probes:    []probe{traefikAnswers, {"/apis/gateway.networking.k8s.io/v1/gatewayclasses/traefik", `"status":"True"`}},
		},
		{
			Name: state.IngressAddon, aliases: []string{"traefik"}, Summary: "Traefik, serving Ingresses on the node's ports 80 and 443",
			Images: []extras.Image{extras.Traefik()}, manifests: []string{"ingress.yaml", "traefik.yaml"}, job: spec.NginxClassJob,
			newerKinds: []string{"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"},
			probes:     []probe{traefikAnswers},
		},
		{Name: state.IngressDNSAddon, Summary: "A name server on the node for the hosts of Ingresses", awaitNodes: awaitNameServer},
		{Name: LoadBalancer, Summary: "An address for each Service of type LoadBalancer", job: spec.LoadBalancerJob},
		{
			Name: "metrics-server", Summary: "Figures for kubectl top and for autoscalers",
			Images: []extras.Image{extras.MetricsServer()}, manifests: []string{"metrics-server.yaml"},
			probes: []probe{{"/apis/metrics.k8s.io/v1beta1/nodes", `"usage"`}},
		},
		{
			Name: NetworkPolicy, Summary: "Enforcement of NetworkPolicies",
			modules: []kernelModule{packetFilter()}, awaitNodes: awaitPolicies,
		},
		{
			Name: Registry, Summary: "An image registry, under one name for this computer and the nodes",
			Images: []extras.Image{extras.Registry()}, manifests: []string{"registry.yaml"}, onNodes: registry,
			probes: []probe{{path: "/api/v1/namespaces/kube-system/services/registry:80/proxy/v2/_catalog"}},
		},
		{
			Name: Storage, aliases: []string{"default-storageclass", "storage-provisioner", "storage-provisioner-rancher"},
			Summary: "The default StorageClass, with volumes in folders on the node",
			Images:  []extras.Image{extras.LocalPath(), extras.BusyBox()}, manifests: []string{"storage.yaml"},
		},
	}
}

// Names lists the names of devk's own addons.
func Names() []string {
	var names []string
	for _, addon := range All() {
		names = append(names, addon.Name)
	}
	return names
}

// Find looks an addon up by its name, by minikube's name for it, or by a path with a dot or a slash in it.
func Find(name string) (Addon, error) {
	if strings.ContainsAny(name, `/\`) || name == "." || name == ".." {
		folder, err := filepath.Abs(name)
		return Addon{Name: folder, Summary: "A folder of manifests"}, err
	}
	for _, addon := range All() {
		if lower := strings.ToLower(name); addon.Name == lower || slices.Contains(addon.aliases, lower) {
			return addon, nil
		}
	}
	unknown := reason.AddonUnknown.New("There is no addon \"{name}\"", "name", name)
	if near := suggest.Nearest(name, Names()); len(near) > 0 {
		return Addon{}, unknown.WithFix("Did you mean: {suggestion}", "suggestion", strings.Join(near, ", "))
	}
	return Addon{}, unknown.WithFix("Choose one of {choices}, or a folder of manifests such as ./addon",
		"choices", strings.Join(Names(), ", "))
}

// Lookup finds an addon by the name that a profile has for it. It may be one that this devk does not know.
func Lookup(name string) (Addon, bool) {
	addon, err := Find(name)
	return addon, err == nil
}

// Check refuses a user's addon whose manifests cannot be read.
func (a Addon) Check() error {
	if !a.IsFolder() {
		return nil
	}
	_, err := readFolder(a.Name)
	return err
}

// IsFolder reports whether the addon is the user's own.
func (a Addon) IsFolder() bool { return filepath.IsAbs(a.Name) }

// RecordName is the name of the ConfigMap in kube-system that lists the addon's objects.
func (a Addon) RecordName() string {
	if a.IsFolder() {
		return fmt.Sprintf("devk-addon-%.8x", sha256.Sum256([]byte(a.Name)))
	}
	return "devk-addon-" + a.Name
}

func embeddedFile(name string) string {
	// Tests render every addon, so no name is wrong. An empty name stands for an empty file.
	data, _ := embedded.ReadFile("files/" + name)
	return string(data)
}
