// Package kubeadm sets Kubernetes up on a node by running kubeadm's phases there.
package kubeadm

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"devk/pkg/internal/kit"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

//go:embed config.yaml.tmpl
var configTemplate string

const (
	configPath = "/etc/devk/kubeadm.yaml"
	patchDir   = "/etc/devk/patches"
	healthDir  = "/etc/kubernetes/health"
)

// Cluster is all that kubeadm's configuration is made from.
type Cluster struct {
	profile.Kubernetes
	Name          string
	Node          profile.Node
	ListenAddress netip.Addr
	UserNamespace bool
	Slowdown      int
	Keys          pki.Bundle
}

type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// tuning lists the flags that differ from kubeadm's. The manual gives each one's gain and cost.
func (c Cluster) tuning(component string) []argument {
	alone := []argument{
		{"leader-elect", "false"},
		{"tls-cert-file", healthDir + "/tls.crt"}, {"tls-private-key-file", healthDir + "/tls.key"},
	}
	switch component {
	case profile.ControllerManager:
		// It starts some forty controllers, three requests each, behind one rate limit.
		return append(alone, argument{"kube-api-qps", "500"}, argument{"kube-api-burst", "1000"})
	case profile.Scheduler:
		return alone
	case profile.Etcd:
		// A lone member still waits out an election timeout before it votes for itself.
		return []argument{{"heartbeat-interval", "50"}, {"election-timeout", "250"}}
	case profile.Kubelet:
		return []argument{{"node-ip", c.Node.IP.String()}}
	default:
		return nil
	}
}

// arguments are a component's flags. The user's replace devk's of the same name.
func (c Cluster) arguments(component string) []argument {
	all := append([]argument{}, c.tuning(component)...)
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
			all = slices.DeleteFunc(all, func(own argument) bool { return own.Name == option.Key })
			users = append(users, argument{option.Key, option.Value})
		}
	}
	return append(all, users...)
}

func (c Cluster) certificateNames() []string {
	names := append([]string{"localhost", "127.0.0.1"}, c.APIServerNames...)
	for _, address := range append(slices.Clone(c.APIServerIPs), c.ListenAddress) {
		if address.IsValid() && !address.IsUnspecified() && !slices.Contains(names, address.String()) {
			names = append(names, address.String())
		}
	}
	return names
}

func (c Cluster) kubeletGates() map[string]bool {
	gates := map[string]bool{}
	if c.UserNamespace {
		gates["KubeletInUserNamespace"] = true
	}
	maps.Copy(gates, c.FeatureGates)
	return gates
}

// proxyConfig is kube-proxy's. It takes no flags, so its --extra-config keys are
// paths in this document, which is why it has no Go type.
func (c Cluster) proxyConfig() (string, error) {
	document := map[string]any{
		"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration",
		// Connection tracking belongs to the kernel, which may be the host's.
		"conntrack":    map[string]any{"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
		"iptables":     map[string]any{"minSyncPeriod": "10ms"},
		"featureGates": c.FeatureGates,
	}
	for _, option := range c.ExtraOptions {
		if option.Component != profile.KubeProxy {
			continue
		}
		var value any
		if yaml.Unmarshal([]byte(option.Value), &value) != nil {
			value = option.Value
		}
		if err := unstructured.SetNestedField(document, value, strings.Split(option.Key, ".")...); err != nil {
			return "", reason.Usage.New("--extra-config cannot set kube-proxy.{key}", "key", option.Key).Because(err)
		}
	}
	return toJSON(document)
}

// Config renders kubeadm's configuration file.
func (c Cluster) Config() (string, error) {
	release, err := kit.Resolve(c.Version)
	if err != nil {
		return "", err
	}
	proxy, err := c.proxyConfig()
	if err != nil {
		return "", err
	}
	// Values go in as JSON, which YAML reads as it is whatever they hold.
	parsed, err := template.New("kubeadm").Funcs(template.FuncMap{"json": toJSON[any], "arguments": c.arguments}).Parse(configTemplate)
	var config bytes.Buffer
	if err == nil {
		err = parsed.Execute(&config, struct {
			Cluster
			Release                    kit.Release
			CertificateNames           []string
			KubeletGates               map[string]bool
			Proxy, PatchDir, HealthDir string
		}{c, release, c.certificateNames(), c.kubeletGates(), proxy, patchDir, healthDir})
	}
	if err != nil {
		return "", fmt.Errorf("rendering kubeadm's configuration: %w", err)
	}
	return config.String(), nil
}

// NodePodCIDR is the first node's share of the pod range.
func (c Cluster) NodePodCIDR() netip.Prefix { return netip.PrefixFrom(c.PodCIDR.Addr(), 24) }

func toJSON[T any](value T) (string, error) {
	data, err := json.Marshal(value)
	return string(data), err
}
