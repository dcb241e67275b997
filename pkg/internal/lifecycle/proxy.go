package lifecycle

import (
	"context"
	"net/netip"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/proxy"
)

// nodeProxy returns the environment's proxy settings as a node should have them.
// A proxy on the host's loopback is relayed if the driver can, and left out if not.
func (c *Cluster) nodeProxy(ctx context.Context, host driver.Host) (proxy.Settings, error) {
	p := c.Profile
	relays, err := c.relay(ctx, host, c.Env.Proxy.Loopbacks())
	ranges := []netip.Prefix{p.Network}
	if c.adopts() {
		ranges = nil
		for _, node := range p.Nodes {
			ranges = append(ranges, netip.PrefixFrom(node.IP, node.IP.BitLen()))
		}
	}
	ranges = slices.Concat(ranges, p.Kubernetes.PodRanges(), p.Kubernetes.ServiceRanges())
	return c.Env.Proxy.Via(relays).ForNode([]string{".svc", "." + p.Kubernetes.DNSDomain}, ranges...), err
}

func (c *Cluster) relay(ctx context.Context, host driver.Host, addresses []string) (map[string]string, error) {
	relayer, can := c.Driver.(driver.Relayer)
	if !can || len(addresses) == 0 && !c.Profile.Relayed {
		return nil, nil
	}
	c.Profile.Relayed = true
	if err := c.save(); err != nil {
		return nil, err
	}
	relays, err := relayer.Relay(ctx, c.Machine(c.Profile.Nodes[0]), host, addresses)
	c.Profile.Relayed = err != nil || len(addresses) > 0
	return relays, err
}
