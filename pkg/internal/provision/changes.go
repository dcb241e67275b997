package provision

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/proxy"
	"devk/pkg/internal/shell"
)

// Proxy gives containerd the proxy settings, or takes them away.
func Proxy(settings proxy.Settings) Change {
	// An environment file, unlike a unit, leaves % alone.
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`", "\n", "")
	var lines strings.Builder
	for _, variable := range settings.InForce() {
		fmt.Fprintf(&lines, "%s=\"%s\"\n", variable.Name, escape.Replace(variable.Value))
	}
	return Change{
		Name:   "proxy",
		Files:  []File{{Path: "/etc/devk/proxy.env", Data: lines.String(), Secret: true}},
		Script: `if [ -s /etc/devk/proxy.env ] || [ -n "$updating" ]; then systemctl restart containerd; fi`,
	}
}

// Trust makes the node trust more certificate authorities, given as PEM.
func Trust(certificates string) Change {
	return Change{
		Name:  "trust",
		Files: []File{{Path: "/usr/local/share/ca-certificates/devk.crt", Data: certificates}},
		Script: `if [ -s /usr/local/share/ca-certificates/devk.crt ] || [ -n "$updating" ]; then
	update-ca-certificates >&2
	systemctl restart containerd
fi`,
	}
}

// PodNetwork connects a node's pods with no daemon. ptp routes rather than
// bridges, so Services work on hosts that have not loaded br_netfilter.
func PodNetwork(cluster, node netip.Prefix) Change {
	config := fmt.Sprintf(`{
  "cniVersion": "1.0.0",
  "name": "devk",
  "plugins": [
    {
      "type": "ptp",
      "ipam": {"type": "host-local", "dataDir": "/run/devk/ipam", "ranges": [[{"subnet": "%s"}]], "routes": [{"dst": "0.0.0.0/0"}]}
    },
    {"type": "portmap", "capabilities": {"portMappings": true}}
  ]
}
`, node)
	rules := fmt.Sprintf(`table ip devk-pods
flush table ip devk-pods
table ip devk-pods {
	chain postrouting {
		type nat hook postrouting priority 110
		ip saddr %s ip daddr != %s masquerade
	}
}
`, node, cluster)
	return Change{
		Name:   "pod-network",
		Files:  []File{{Path: "/etc/cni/net.d/10-devk.conflist", Data: config}, {Path: "/etc/devk/pods.nft", Data: rules}},
		Script: "nft -f /etc/devk/pods.nft",
	}
}

// CurrentProxy reads back the settings that Proxy last gave a node.
func CurrentProxy(ctx context.Context, runner driver.Runner) (proxy.Settings, error) {
	output, err := shell.Output(ctx, runner, "set -a; . /etc/devk/proxy.env; env")
	return proxy.FromEnv(func(name string) string {
		_, rest, _ := strings.Cut("\n"+output, "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}), err
}
