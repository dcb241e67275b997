package addons

import (
	"context"
	"fmt"
	"net/netip"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/agent"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/nodeagent/spec"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/sys/shell"
)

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

func awaitPolicies(ctx context.Context, _ Facts, runners []driver.Runner) error {
	return parallel.Each(ctx, runners, agent.AwaitPolicies)
}

// awaitNameServer returns when the first node's agent listens, which it does only once it knows the Ingresses.
func awaitNameServer(ctx context.Context, facts Facts, runners []driver.Runner) error {
	address := netip.AddrPortFrom(facts.NodeIP, spec.NameServerPort).String()
	return kube.Retry(ctx, func() error {
		sockets, err := shell.Output(ctx, runners[0], "ss --udp --listening --numeric --no-header src "+address)
		if err == nil && sockets == "" {
			return fmt.Errorf("the node's agent does not listen at %s, where another name server may be in its way", address)
		}
		return err
	})
}
