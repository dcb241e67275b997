package addons

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/sys/shell"
)

// controllers is the folder of the programs that controller installs.
const controllers = "/etc/devk/"

// hasController reports whether the first node has the program of that name.
func (i Installer) hasController(ctx context.Context, name string) (bool, error) {
	found, err := shell.Output(ctx, i.Nodes.Runners[0], shell.Vars("program", controllers+name)+`[ ! -e "$program" ] || echo yes`)
	return found == "yes", err
}

// controller runs an embedded script as a service. The script undoes its work when it is given the word "release".
func controller(name string, enabled bool, variables ...string) []provision.Change {
	const units = "/etc/systemd/system"
	program, unit := controllers+name, "devk-"+name+".service"
	script := shell.Vars("program", program, "unit", unit, "wanted", units+"/devk.target.wants")
	if !enabled {
		return []provision.Change{{Name: name, Script: script + `if [ -e $program ]; then
	systemctl stop $unit
	bash $program release
	rm -f $program $wanted/$unit
fi`}}
	}
	return []provision.Change{{
		Name: name,
		Files: []provision.File{
			{Path: program, Data: shell.Vars(append(variables, "controller", name)...) + embeddedFile("controller.sh") + embeddedFile(name+".sh")},
			{Path: units + "/" + unit, Data: strings.ReplaceAll(embeddedFile("controller.service"), "NAME", name)},
		},
		// `systemctl enable` would reload systemd, which a start has no time for.
		Script: script + "mkdir -p $wanted\nln -sf ../$unit $wanted/\nsystemctl restart --no-block $unit",
	}}
}

func loadBalancer(facts Facts, enabled bool) []provision.Change {
	return controller("load-balancer", enabled, "node", facts.NodeIP.String(), "pool", strings.Trim(fmt.Sprint(facts.Pool), "[]"))
}

func sharedVolumes(facts Facts, enabled bool) []provision.Change {
	return controller("shared-volumes", enabled, "node", facts.Node)
}

const (
	// ingressGuards matches the annotations of ingress-nginx that may keep somebody out, less their common prefix.
	ingressGuards = "auth-[a-z-]+|[a-z]+-source-range|[a-z]+-snippet|enable-(modsecurity|owasp-core-rules)"
	// unguardedLabel is on the Ingresses that Traefik may serve as they are.
	unguardedLabel = "devk/unguarded"
)

func nginxClass(facts Facts, enabled bool) []provision.Change {
	return controller("nginx-class", enabled, "node", facts.NodeIP.String(), "guards", ingressGuards, "unguarded", unguardedLabel)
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
