package container

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
)

// networkName is that of the shared network, or the profile's unless the engines keep that name for themselves.
func networkName(cluster driver.Cluster) string {
	if cluster.Network != "" {
		return cluster.Network
	}
	if slices.Contains([]string{"default", "bridge", "host", "none", "container", "private", "podman", "ns", "pasta", "slirp4netns"}, cluster.Name) {
		return "devk." + cluster.Name
	}
	return cluster.Name
}

// EnsureNetwork implements driver.Driver.
func (d *Driver) EnsureNetwork(ctx context.Context, cluster driver.Cluster, candidates []netip.Prefix) (netip.Prefix, error) {
	if cluster.Network != "" {
		return d.ensureShared(ctx, cluster.Network)
	}
	network, found, err := d.inspectOwn(ctx, cluster, "network", networkName(cluster))
	if subnet := subnetOf(network); err != nil || found && subnet.IsValid() {
		return subnet, err
	}
	for _, subnet := range candidates {
		err = d.createNetwork(ctx, "--label="+label(cluster), "--subnet="+subnet.String(), "--gateway="+subnet.Addr().Next().String(), networkName(cluster))
		if !says(err, "overlap", "already used", "already being used") {
			return subnet, err
		}
	}
	return netip.Prefix{}, reason.SubnetTaken.New("{engine} has no free subnet for the cluster", "engine", d.engine.Program).Because(err)
}

// ensureShared gives a network that it makes no label, since that is not the cluster's to remove.
func (d *Driver) ensureShared(ctx context.Context, name string) (netip.Prefix, error) {
	// Two requests at once could leave an older Docker with two networks of one name.
	unlock, err := d.store.Lock(ctx, d.engine.Program+" network "+name)
	if err != nil {
		return netip.Prefix{}, err
	}
	defer unlock()
	network, found, err := d.inspect(ctx, "network", name)
	if err == nil && !found {
		if err = d.createNetwork(ctx, name); err == nil || says(err, "already exists") {
			network, _, err = d.inspect(ctx, "network", name)
		}
	}
	if err == nil && !subnetOf(network).IsValid() {
		err = reason.DriverFailed.New("The network {network} has no IPv4 subnet", "network", name)
	}
	return subnetOf(network), err
}

func (d *Driver) createNetwork(ctx context.Context, args ...string) error {
	create := []string{"network", "create", "--driver=bridge"}
	if mtu, reduced := hostnet.ReducedMTU(); reduced {
		create = append(create, fmt.Sprintf("--opt=%s=%d", d.engine.mtuOption, mtu))
	}
	return d.run(ctx, append(create, args...)...)
}

func subnetOf(network inspected) netip.Prefix {
	for _, entry := range slices.Concat(network.IPAM.Config, network.Subnets) {
		if subnet, err := netip.ParsePrefix(entry.Subnet); err == nil && subnet.Addr().Is4() {
			return subnet
		}
	}
	return netip.Prefix{}
}

// addressFlags leave the choice to a shared network.
func addressFlags(machine driver.Machine) []string {
	if machine.Cluster.Network != "" {
		return nil
	}
	return []string{"--ip=" + machine.IP.String()}
}

// reconnect attaches a stopped container to a network that was removed and made anew.
func (d *Driver) reconnect(ctx context.Context, machine driver.Machine) error {
	network := networkName(machine.Cluster)
	if err := d.run(ctx, "network", "disconnect", "--force", network, machine.Name); err != nil && !says(err, "not connected") {
		return err
	}
	return d.run(ctx, slices.Concat([]string{"network", "connect"}, addressFlags(machine), []string{network, machine.Name})...)
}
