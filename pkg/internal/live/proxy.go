package live

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/network/proxy"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/state"
)

const relayTimeout = 20 * time.Second

// NodeProxy returns the environment's proxy settings as a node should have them.
// A proxy on the host's loopback is relayed, or left out where that cannot be done.
func (c *Cluster) NodeProxy(ctx context.Context, host driver.Host) (proxy.Settings, error) {
	p := c.Profile
	relays, err := c.SetRelays(ctx, host, c.Env.Proxy.Loopbacks())
	ranges := []netip.Prefix{p.Network}
	if c.Adopts() {
		ranges = nil
		for _, node := range p.Nodes {
			ranges = append(ranges, netip.PrefixFrom(node.IP, node.IP.BitLen()))
		}
	}
	ranges = slices.Concat(ranges, p.Kubernetes.PodRanges(), p.Kubernetes.ServiceRanges())
	names := []string{".svc", "." + p.Kubernetes.DNSDomain}
	if !host.Routable {
		// The image server is known by one of these.
		names = append(names, provision.HostAliases()...)
	}
	return c.Env.Proxy.Via(relays).ForNode(names, ranges...), err
}

// SetRelays ends all relays but those of the addresses.
func (c *Cluster) SetRelays(ctx context.Context, host driver.Host, addresses []string) (relays map[string]string, err error) {
	if c.Adopts() || len(addresses)+len(c.Profile.Relayed) == 0 {
		return nil, nil
	}
	if relayer, can := c.Driver.(driver.Relayer); can {
		if relays, err = relayer.Relay(ctx, c.Machine(c.Profile.Nodes[0]), host, addresses); err != nil {
			return nil, err
		}
	}
	// devk's own relays end once they are off the record.
	c.Profile.Relayed = addresses
	if err := c.Save(); err != nil || !host.Routable {
		return relays, err
	}
	return c.relayAtGateway(ctx, addresses)
}

func (c *Cluster) atGateway(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(c.Profile.Network.Addr().Next().String(), port)
}

// relayAtGateway is for machines whose gateway is this computer. A proxy that listens there already needs no relay.
// One that cannot be relayed is left out, and the check of the registry then says what to do.
func (c *Cluster) relayAtGateway(ctx context.Context, addresses []string) (map[string]string, error) {
	relays := map[string]string{}
	for _, address := range addresses {
		gateway := c.atGateway(address)
		job := hostagent.Job{Kind: hostagent.Relay, Listen: gateway, Target: address}
		knock := func(ctx context.Context) error { return hostnet.Knock(ctx, gateway) }
		if err := c.HostAgent().Keep(ctx, relayTimeout, job, knock); err != nil {
			c.Env.Log.Warn("could not relay a proxy", "address", address, "error", err)
			continue
		}
		relays[address] = gateway
	}
	return relays, context.Cause(ctx)
}

// relay serves a proxy on this computer's loopback at the cluster's gateway, to its nodes alone.
func (c *Cluster) relay(ctx context.Context, job hostagent.Job) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", job.Listen)
	if err != nil {
		return fmt.Errorf("listening for the proxy at %s: %w", job.Target, err)
	}
	// The profile is read for each client, since nodes come and go.
	return hostnet.Relay(ctx, listener, job.Target, func(client netip.Addr) bool {
		now, err := c.Env.Profiles.Load(c.Profile.Name)
		return err == nil && slices.ContainsFunc(now.Nodes, func(node state.Node) bool { return node.IP == client })
	})
}
