package addons

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"

	"devk/pkg/internal/provision"
	"devk/pkg/internal/shell"
)

func loadBalancer(facts Facts, enabled bool) provision.Change {
	const program, wanted = "/etc/devk/load-balancer", "/etc/systemd/system/devk.target.wants"
	if !enabled {
		return provision.Change{Name: "load-balancer", Script: fmt.Sprintf(`if [ -e %[1]s ]; then
	systemctl stop devk-load-balancer
	bash %[1]s release
	rm -f %[1]s %[2]s/devk-load-balancer.service
fi`, program, wanted)}
	}
	variables := shell.Vars("node", facts.NodeIP.String(), "pool", strings.Join(addressPool(facts.Subnet, facts.NodeIP), " "))
	return provision.Change{
		Name: "load-balancer",
		Files: []provision.File{
			{Path: program, Data: variables + embeddedFile("load-balancer.sh")},
			{Path: "/etc/systemd/system/devk-load-balancer.service", Data: embeddedFile("load-balancer.service")},
		},
		// `systemctl enable` would reload systemd, which a start has no time for.
		Script: fmt.Sprintf("mkdir -p %[1]s\nln -sf ../devk-load-balancer.service %[1]s/\nsystemctl restart --no-block devk-load-balancer", wanted),
	}
}

// addressPool is the top of the subnet, far from the nodes: .200 to .254 in a /24.
func addressPool(subnet netip.Prefix, node netip.Addr) (pool []string) {
	size := uint32(1) << (32 - subnet.Bits())
	first := subnet.Masked().Addr().As4()
	binary.BigEndian.PutUint32(first[:], binary.BigEndian.Uint32(first[:])+size-min(56, size/2))
	for address := netip.AddrFrom4(first); subnet.Contains(address.Next()); address = address.Next() {
		if address != node {
			pool = append(pool, address.String())
		}
	}
	return pool
}

// registryName makes localhost:PORT mean the registry on a node, as it does on this computer.
func registryName(facts Facts, enabled bool) provision.Change {
	var hosts []provision.RegistryHosts
	if enabled {
		server := "http://" + netip.AddrPortFrom(facts.NodeIP, RegistryNodePort).String()
		hosts = append(hosts, provision.RegistryHosts{Registry: fmt.Sprintf("localhost:%d", facts.RegistryPort), Server: server})
	}
	return provision.Hosts("registry-addon", hosts)
}
