package container

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/hostnet"
)

const relayLabel = "devk.relay"

// Relay implements driver.Relayer. On Linux, a small container in the host's own
// network listens on the cluster's gateway, so devk needs no daemon of its own.
func (d *Driver) Relay(ctx context.Context, machine driver.Machine, host driver.Host, addresses []string) (map[string]string, error) {
	filter := relayLabel + "=" + machine.Cluster.Name + "/" + machine.Cluster.Owner
	listed, err := d.output(ctx, "container", "ls", "--all", "--format={{.Names}}", "--filter=label="+filter)
	if err != nil {
		return nil, err
	}
	// A name stands for both ends, so a relay whose end has moved is replaced.
	name := func(address string) string {
		return fmt.Sprintf("%s.relay-%.4x", machine.Name, sha256.Sum256([]byte(machine.Subnet.String()+address)))
	}
	for old := range strings.FieldsSeq(listed) {
		if !slices.ContainsFunc(addresses, func(address string) bool { return name(address) == old }) {
			err = errors.Join(err, d.remove(ctx, "container", old))
		}
	}

	relays := map[string]string{}
	for _, address := range addresses {
		_, port, _ := net.SplitHostPort(address)
		switch {
		case host.Routable:
			relays[address] = net.JoinHostPort(machine.Subnet.Addr().Next().String(), port)
			err = errors.Join(err, d.startRelay(ctx, machine, name(address), filter, relays[address], address))
		case host.Remote == "" && !host.UserNamespace:
			relays[address] = net.JoinHostPort(d.engine.hostName, port)
		}
	}
	return relays, err
}

// startRelay's container exits at once if the server listens on the gateway already, which serves as well.
func (d *Driver) startRelay(ctx context.Context, machine driver.Machine, name, filter, from, to string) error {
	if _, found, err := d.inspectOwn(ctx, machine.Cluster, "container", name); err != nil {
		return err
	} else if found {
		return d.run(ctx, "start", name)
	}
	node, _, err := d.inspectOwn(ctx, machine.Cluster, "container", machine.Name)
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(to)
	if address, err := netip.ParseAddr(host); err != nil || address.IsUnspecified() {
		to = net.JoinHostPort(hostnet.Loopback().String(), port)
	}
	return d.run(ctx, slices.Concat(
		[]string{"run", "--detach", "--pull=never", "--name=" + name, "--label=" + label(machine.Cluster), "--label=" + filter},
		[]string{"--network=host", "--read-only", "--cap-drop=ALL", "--cap-add=NET_BIND_SERVICE"}, d.engine.runFlags,
		[]string{node.Image, "/usr/bin/systemd-socket-activate", "--listen=" + from, "/lib/systemd/systemd-socket-proxyd", to},
	)...)
}
