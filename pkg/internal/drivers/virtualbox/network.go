package virtualbox

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"devk/pkg/driver"
	"devk/pkg/internal/drivers/hypervisor"
	"devk/pkg/internal/hostnet"
	"devk/pkg/internal/reason"
)

// network is a host-only network on macOS, and a host-only interface elsewhere.
type network struct {
	name   string
	subnet netip.Prefix
}

func defaultRange() netip.Prefix { return netip.MustParsePrefix("192.168.56.0/21") }

// VirtualBox names interfaces itself, so which is whose is noted in its global settings.
func noteKey(cluster driver.Cluster) string { return "devk/network/" + hypervisor.Tag(cluster) }

func (d Driver) hasInterfaces() bool { return d.system != "darwin" }

// networks returns all subnets by name, and the cluster's own network if it has one.
func (d Driver) networks(ctx context.Context, cluster driver.Cluster) (all map[string]netip.Prefix, own network, err error) {
	kind := "hostonlynets"
	if d.hasInterfaces() {
		kind = "hostonlyifs"
	}
	list, err := d.manage(ctx, "list", kind)
	if err != nil {
		return nil, own, err
	}
	note, err := d.manage(ctx, "getextradata", "global", noteKey(cluster))
	all = parseNetworks(list)
	noted, name, _ := strings.Cut(strings.TrimPrefix(note, "Value: "), " ")
	// An interface of that name with another address is somebody's new one.
	if subnet := all[name]; subnet.IsValid() && subnet.String() == noted {
		own = network{name, subnet}
	}
	return all, own, err
}

// EnsureNetwork implements driver.Driver.
func (d Driver) EnsureNetwork(ctx context.Context, cluster driver.Cluster, candidates []netip.Prefix) (netip.Prefix, error) {
	own, err := d.ensureNetwork(ctx, cluster, candidates)
	return own.subnet, err
}

func (d Driver) ensureNetwork(ctx context.Context, cluster driver.Cluster, candidates []netip.Prefix) (network, error) {
	unlock, err := d.Store.Lock(ctx, "VirtualBox's networks")
	if err != nil {
		return network{}, err
	}
	defer unlock()
	all, own, err := d.networks(ctx, cluster)
	if err != nil || own.name != "" {
		return own, err
	}
	own.subnet, err = chooseSubnet(candidates, d.allowedRanges(), slices.AppendSeq(hostnet.Taken(), maps.Values(all)))
	if err != nil {
		return own, err
	}
	host, mask := own.subnet.Addr().Next().String(), net.IP(net.CIDRMask(own.subnet.Bits(), 32)).String()
	var configure []string
	if d.hasInterfaces() {
		if own.name, err = d.manage(ctx, "hostonlyif", "create", "--machinereadable"); err != nil {
			return own, err
		}
		configure = []string{"hostonlyif", "ipconfig", own.name, "--ip", host, "--netmask", mask}
	} else {
		// The host takes the lowest address. Machines ask for none of the others.
		own.name = "devk-" + cluster.Name + "-" + hypervisor.Tag(cluster)
		configure = []string{"hostonlynet", "add", "--name", own.name, "--netmask", mask, "--lower-ip", host, "--upper-ip", lastHost(own.subnet).String(), "--enable"}
	}
	err = d.manageAll(ctx, []string{"setextradata", "global", noteKey(cluster), own.subnet.String() + " " + own.name}, configure)
	if err != nil && d.hasInterfaces() {
		_, _ = d.manage(context.WithoutCancel(ctx), "hostonlyif", "remove", own.name)
	}
	return own, err
}

func lastHost(subnet netip.Prefix) netip.Addr {
	address := subnet.Addr().As4()
	for i, bits := range net.CIDRMask(subnet.Bits(), 32) {
		address[i] |= ^bits
	}
	return netip.AddrFrom4(address).Prev()
}

func (d Driver) allowedRanges() []netip.Prefix {
	if d.system == "windows" {
		return []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0")}
	}
	text, err := os.ReadFile(d.rangesFile)
	if err != nil {
		return []netip.Prefix{defaultRange()}
	}
	return parseRanges(string(text))
}

// chooseSubnet takes a single candidate to be the user's wish. Several are only
// suggestions, few of which lie in the default range, so the rest of that follows them.
func chooseSubnet(candidates, allowed, taken []netip.Prefix) (netip.Prefix, error) {
	choices := slices.Clone(candidates)
	for address := defaultRange().Addr().As4(); len(candidates) > 1 && defaultRange().Contains(netip.AddrFrom4(address)); address[2]++ {
		choices = append(choices, netip.PrefixFrom(netip.AddrFrom4(address), 24))
	}
	for _, subnet := range choices {
		inside := func(outer netip.Prefix) bool { return outer.Contains(subnet.Addr()) && outer.Bits() <= subnet.Bits() }
		if slices.ContainsFunc(allowed, inside) && !slices.ContainsFunc(taken, subnet.Overlaps) {
			return subnet, nil
		}
	}
	return netip.Prefix{}, reason.SubnetTaken.New("No subnet that was asked for is both free and inside {ranges}, which VirtualBox allows", "ranges", fmt.Sprint(allowed)).
		WithFix("Pass a free --subnet in that range, or add a range to /etc/vbox/networks.conf.")
}

// attachment is how modifyvm joins a machine's second adapter to the network.
func (d Driver) attachment(own network) []string {
	if d.hasInterfaces() {
		return []string{"--nic2", "hostonly", "--host-only-adapter2", own.name}
	}
	return []string{"--nic2", "hostonlynet", "--host-only-net2", own.name}
}

func (d Driver) removeNetwork(ctx context.Context, cluster driver.Cluster) error {
	_, own, err := d.networks(ctx, cluster)
	switch {
	case err != nil || own.name == "":
	case d.hasInterfaces():
		_, err = d.manage(ctx, "hostonlyif", "remove", own.name)
	default:
		_, err = d.manage(ctx, "hostonlynet", "remove", "--name", own.name)
	}
	if err == nil {
		_, err = d.manage(ctx, "setextradata", "global", noteKey(cluster))
	}
	return err
}
