package live

import (
	"context"
	"net/netip"
	"path/filepath"
	"strconv"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/services"
)

// ReachesNodes is for a cluster that is running. An engine may look local and be in a VM, as Colima's is.
func (c *Cluster) ReachesNodes(host driver.Host) bool {
	return host.Routable && (c.Adopts() || !c.Driver.Traits().SharesKernel || hostnet.Attached(c.Profile.Network))
}

// Reach says how this computer gets to the first node's ports.
func (c *Cluster) Reach(ctx context.Context) (services.Reach, error) {
	host, err := c.Driver.Probe(ctx)
	return services.Reach{NodeIP: c.Profile.Nodes[0].IP, Routable: c.ReachesNodes(host), Published: c.Profile.PublishedPorts()}, err
}

// WithForwarder runs work with a way into the cluster's network.
func (c *Cluster) WithForwarder(ctx context.Context, work func(*kube.Client, services.Forwarder) error) error {
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	return c.OnNode(ctx, "", func(runner driver.Runner) error {
		shared := func(_ context.Context, use func(driver.Runner) error) error { return use(runner) }
		return work(client, services.Forwarder{OnNode: shared, Log: c.Env.Log})
	})
}

func (c *Cluster) lockPath(job string) string {
	return filepath.Join(c.Env.Profiles.Home, "locks", c.Profile.Name+"."+job)
}

// Tunnel forwards LoadBalancer Services until ctx ends. A second tunnel waits for the first.
func (c *Cluster) Tunnel(ctx context.Context, address netip.Addr) error {
	return c.WithForwarder(ctx, func(client *kube.Client, forwarder services.Forwarder) error {
		unlock, err := files.Lock(ctx, c.lockPath("tunnel"), "devk tunnel", c.Env.Report)
		if err != nil {
			return err
		}
		defer unlock()
		c.Env.Report.Info("This lasts until you press Ctrl-C")
		return (&services.Tunnel{Forwarder: forwarder, Client: client, Address: address, Report: c.Env.Report}).Run(ctx)
	})
}

// RegistryAddress is the registry addon's on this computer.
func (c *Cluster) RegistryAddress() netip.AddrPort {
	return netip.AddrPortFrom(hostnet.Loopback(), c.Profile.RegistryPort)
}

func (c *Cluster) lockRegistry(ctx context.Context, patience time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return files.Lock(ctx, c.lockPath("registry-"+strconv.Itoa(int(c.Profile.RegistryPort))), addons.Registry, nil)
}

// RegistryNeedsForwarding reports whether neither the driver nor a ForwardRegistry serves RegistryAddress.
func (c *Cluster) RegistryNeedsForwarding(ctx context.Context) bool {
	if c.Profile.PublishedRegistry == c.Profile.RegistryPort {
		return false
	}
	unlock, err := c.lockRegistry(ctx, 0)
	if err == nil {
		unlock()
	}
	return err == nil
}

// ForwardRegistry serves RegistryAddress for a machine that was made without that
// port. It returns when the cluster stops, or the addon is disabled or changed.
func (c *Cluster) ForwardRegistry(ctx context.Context) error {
	unlock, err := c.lockRegistry(ctx, time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	p := c.Profile
	// With a new connection each time, it outlasts a reboot of the node.
	forwarder := services.Forwarder{Log: c.Env.Log, OnNode: func(ctx context.Context, use func(driver.Runner) error) error {
		return c.Connected(ctx, c.Machine(p.Nodes[0]), use)
	}}
	forward, err := forwarder.Listen(ctx, c.RegistryAddress(), netip.AddrPortFrom(p.Nodes[0].IP, addons.RegistryNodePort))
	if err != nil {
		return err
	}
	defer forward.Close()
	// The profile decides, and not the API server, which is down during a restore.
	EndWhen(ctx, func() bool {
		now, err := c.Env.Profiles.Load(p.Name)
		return err != nil || now.APIAddress == "" || !now.Addons[addons.Registry] || now.RegistryPort != p.RegistryPort || now.Nodes[0].IP != p.Nodes[0].IP
	}, func() {})
	return nil
}

// CheckRegistryPort fails if something else on this computer has the registry's port.
func (c *Cluster) CheckRegistryPort(ctx context.Context) error {
	if err := hostnet.CheckPorts(ctx, []driver.Port{registryPort(c.Profile.RegistryPort)}); err != nil {
		return reason.Of(err).WithFix("Choose another port for the registry with: devk start --registry-port=PORT")
	}
	return nil
}

func registryPort(port uint16) driver.Port {
	return driver.Port{HostIP: hostnet.Loopback(), HostPort: port, NodePort: addons.RegistryNodePort, Protocol: "tcp"}
}
