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

// networkName is the profile's, unless the engines keep that name for themselves.
func networkName(cluster driver.Cluster) string {
	if slices.Contains([]string{"default", "bridge", "host", "none", "container", "private", "podman", "ns", "pasta", "slirp4netns"}, cluster.Name) {
		return "devk." + cluster.Name
	}
	return cluster.Name
}

// EnsureNetwork implements driver.Driver.
func (d *Driver) EnsureNetwork(ctx context.Context, cluster driver.Cluster, candidates []netip.Prefix) (netip.Prefix, error) {
	network, found, err := d.inspectOwn(ctx, cluster, "network", networkName(cluster))
	if err != nil {
		return netip.Prefix{}, err
	}
	for _, entry := range slices.Concat(network.IPAM.Config, network.Subnets) {
		if subnet, err := netip.ParsePrefix(entry.Subnet); found && err == nil && subnet.Addr().Is4() {
			return subnet, nil
		}
	}

	create := []string{"network", "create", "--driver=bridge", "--label=" + label(cluster)}
	if mtu, reduced := hostnet.ReducedMTU(); reduced {
		create = append(create, fmt.Sprintf("--opt=%s=%d", d.engine.mtuOption, mtu))
	}
	for _, subnet := range candidates {
		err = d.run(ctx, slices.Concat(create, []string{"--subnet=" + subnet.String(), "--gateway=" + subnet.Addr().Next().String(), networkName(cluster)})...)
		if !says(err, "overlap", "already used", "already being used") {
			return subnet, err
		}
	}
	return netip.Prefix{}, reason.SubnetTaken.New("{engine} has no free subnet for the cluster", "engine", d.engine.Program).Because(err)
}

// reconnect attaches a stopped container to a network that was removed and made anew.
func (d *Driver) reconnect(ctx context.Context, machine driver.Machine) error {
	network := networkName(machine.Cluster)
	if err := d.run(ctx, "network", "disconnect", "--force", network, machine.Name); err != nil && !says(err, "not connected") {
		return err
	}
	return d.run(ctx, "network", "connect", "--ip="+machine.IP.String(), network, machine.Name)
}
