package provision

import (
	"context"
	_ "embed"
	"net/netip"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/shell"
)

var (
	//go:embed peers.sh
	peersScript string
	//go:embed tunnel.sh
	tunnelScript string
)

// RefreshPeers is a script that applies what Peers.Change has written.
const RefreshPeers = "bash /etc/devk/peers"

// Peers is what a node knows of the cluster's nodes and of this computer.
type Peers struct {
	// Hosts has lines of a hosts file. Routes has a range and its node's address on each line.
	Hosts, Routes string
	// Tunnels are IPv4 routes that go through VXLAN. Share is the node's own range.
	Tunnels string
	Share   netip.Prefix
	// Host is this computer's address. Failing that, it is the first of HostNames that resolves, or the gateway.
	Host      netip.Addr
	HostNames []string
	// IPv6 is an address to add to the link that has IPv4, if any.
	IPv4, IPv6 netip.Addr
}

func text(address netip.Addr) string {
	encoded, _ := address.MarshalText()
	return string(encoded)
}

// HostAliases are the names that nodes and pods have for this computer.
func HostAliases() []string {
	return []string{"host.devk.internal", "host.minikube.internal", "host.docker.internal", "host.containers.internal"}
}

// FindHost returns Host or, failing that, the address that the node has settled on. It is zero if there is none.
func (p Peers) FindHost(ctx context.Context, runner driver.Runner) (netip.Addr, error) {
	if p.Host.IsValid() {
		return p.Host, nil
	}
	output, err := shell.Output(ctx, runner, `sed -n 's/ host\.devk\.internal .*//p' /etc/hosts | tail -n 1`)
	host, _ := netip.ParseAddr(output)
	return host, err
}

// Change installs the script, and has it run at boot.
func (p Peers) Change() Change {
	variables := shell.Vars("hosts", p.Hosts, "routes", p.Routes, "host", text(p.Host), "aliases", strings.Join(HostAliases(), " "),
		"host_names", strings.Join(p.HostNames, " "), "ipv4", text(p.IPv4), "ipv6", text(p.IPv6))
	script := variables + withoutComments(shell.Blocks()+peersScript)
	if p.Tunnels != "" {
		script += "\n" + shell.Vars("tunnels", p.Tunnels, "share", p.Share.String()) + withoutComments(tunnelScript)
	}
	return service("peers", "Names of and routes to the cluster's nodes", "Restart=on-failure", script)
}

// service runs a script at boot. `systemctl enable` would reload systemd, which a start has no time for.
func service(name, description, settings, script string) Change {
	const units = "/etc/systemd/system/"
	unit := "devk-" + name + ".service"
	return Change{
		Name: name,
		Files: []File{{Path: "/etc/devk/" + name, Data: script}, {Path: units + unit, Data: `[Unit]
Description=` + description + `
DefaultDependencies=no
After=network.target
Before=kubelet.service shutdown.target
Conflicts=shutdown.target
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/bash /etc/devk/` + name + `
RestartSec=1
` + settings + "\n"}},
		Script: "mkdir -p " + units + "devk.target.wants\nln -sf ../" + unit + " " + units + "devk.target.wants/",
	}
}
