package addons

import (
	"fmt"
	"net/netip"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/sys/shell"
)

func loadBalancer(facts Facts, enabled bool) []provision.Change {
	const program, wanted = "/etc/devk/load-balancer", "/etc/systemd/system/devk.target.wants"
	if !enabled {
		return []provision.Change{{Name: "load-balancer", Script: fmt.Sprintf(`if [ -e %[1]s ]; then
	systemctl stop devk-load-balancer
	bash %[1]s release
	rm -f %[1]s %[2]s/devk-load-balancer.service
fi`, program, wanted)}}
	}
	variables := shell.Vars("node", facts.NodeIP.String(), "pool", strings.Trim(fmt.Sprint(facts.Pool), "[]"))
	return []provision.Change{{
		Name: "load-balancer",
		Files: []provision.File{
			{Path: program, Data: variables + embeddedFile("load-balancer.sh")},
			{Path: "/etc/systemd/system/devk-load-balancer.service", Data: embeddedFile("load-balancer.service")},
		},
		// `systemctl enable` would reload systemd, which a start has no time for.
		Script: fmt.Sprintf("mkdir -p %[1]s\nln -sf ../devk-load-balancer.service %[1]s/\nsystemctl restart --no-block devk-load-balancer", wanted),
	}}
}

// registry makes localhost:PORT mean the registry on a node, as it does on this computer.
// The registry has no login, so every node also turns strangers away from it.
func registry(facts Facts, enabled bool) []provision.Change {
	var hosts []provision.RegistryHosts
	guard := provision.Guard{Name: Registry, Address: facts.NodeIP, Clients: facts.RegistryClients}
	if enabled {
		guard.Ports = []driver.Port{{NodePort: RegistryNodePort, Protocol: "tcp"}}
		server := "http://" + netip.AddrPortFrom(facts.NodeIP, RegistryNodePort).String()
		hosts = append(hosts, provision.RegistryHosts{Registry: fmt.Sprintf("localhost:%d", facts.RegistryPort), Server: server})
	}
	return []provision.Change{guard.Change(), provision.Hosts("registry-addon", hosts)}
}
