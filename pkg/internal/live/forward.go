package live

import (
	"context"
	"net/netip"
	"strconv"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/hostagent"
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

// Forwarder carries connections into the cluster's network through a node's runner.
func (c *Cluster) Forwarder(runner driver.Runner) services.Forwarder {
	return services.Forwarder{OnNode: func(_ context.Context, use func(driver.Runner) error) error { return use(runner) }, Log: c.Env.Log}
}

// LockPath is the file whose lock lets only one process do something for the cluster.
func (c *Cluster) LockPath(purpose string) string { return c.Env.lockPath(c.Profile.Name, purpose) }

// RegistryAddress is the registry addon's on this computer.
func (c *Cluster) RegistryAddress() netip.AddrPort {
	return netip.AddrPortFrom(hostnet.Loopback(), c.Profile.RegistryPort)
}

func (c *Cluster) lockRegistry(ctx context.Context, patience time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return files.Lock(ctx, c.LockPath("registry-"+strconv.Itoa(int(c.Profile.RegistryPort))), addons.Registry, nil)
}

// RegistryNeedsForwarding reports whether neither the driver nor the host agent serves RegistryAddress.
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

// RegistryJob serves RegistryAddress for a machine that was made without that port.
func (c *Cluster) RegistryJob() hostagent.Job {
	return hostagent.Job{Kind: hostagent.Registry, Listen: c.RegistryAddress().String(), Target: c.Profile.Nodes[0].IP.String()}
}

func (c *Cluster) forwardRegistry(ctx context.Context) error {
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
	<-ctx.Done()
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
