package live

import (
	"context"
	"net/netip"
	"strconv"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/node/agent"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/services"
)

// Registry is the port on this computer that leads to the registry addon.
type Registry struct {
	env     Env
	profile *state.Profile
	nodes   Nodes
	agent   HostAgent
}

// Registry returns the part of the cluster that serves the registry on this computer.
func (c *Cluster) Registry() Registry {
	return Registry{env: c.Env, profile: c.Profile, nodes: c.Nodes(), agent: c.HostAgent()}
}

// Reach says how this computer gets to the first node's ports.
func (n Nodes) Reach(ctx context.Context) (services.Reach, error) {
	host, err := n.Driver().Probe(ctx)
	return services.Reach{NodeIP: n.profile.Nodes[0].IP, Routable: n.Reachable(host), Published: n.profile.PublishedPorts()}, err
}

// Forwarder carries connections into the cluster's network through the first node, until end is called.
// It connects when the first client does, and again after a reboot of the node.
func (c *Cluster) Forwarder() (_ services.Forwarder, end func()) {
	return forwarder(c.Env, c.Nodes(), c.Profile.Nodes[0])
}

func forwarder(env Env, nodes Nodes, node state.Node) (_ services.Forwarder, end func()) {
	link := &agent.Link{
		Connect: func(ctx context.Context) (driver.Runner, error) {
			return nodes.Driver().Connect(ctx, nodes.Machine(node))
		},
		Install: func(ctx context.Context, runner driver.Runner) error {
			return agent.Install(ctx, runner, env.Cache(""), nodes.profile.Arch)
		},
		Log: env.Log,
	}
	// An SSH host's network may be anybody's, so only a container's own is trusted with the session.
	if nodes.profile.Routable && nodes.Driver().Traits().SharesKernel && !nodes.Adopts() {
		link.Direct = node.IP
	}
	return services.Forwarder{Carry: link.Carry, CarryDatagrams: link.CarryDatagrams, Log: env.Log}, link.Close
}

// serveForward leads an address of this computer to a target through a node, until ctx ends.
func serveForward(ctx context.Context, env Env, nodes Nodes, node state.Node, listen, target netip.AddrPort) error {
	through, end := forwarder(env, nodes, node)
	defer end()
	forward, err := through.Listen(ctx, listen, target)
	if err != nil {
		return err
	}
	defer forward.Close()
	<-ctx.Done()
	return nil
}

// Address is the address of the registry addon on this computer.
func (r Registry) Address() netip.AddrPort {
	return netip.AddrPortFrom(hostnet.Loopback(), r.profile.RegistryPort)
}

// Name is the host and port that begin the names of images in the registry.
func (r Registry) Name() string { return "localhost:" + strconv.Itoa(int(r.profile.RegistryPort)) }

// Expose returns once this computer reaches the registry at its address. The caller holds the profile's lock.
func (r Registry) Expose(ctx context.Context) error {
	if !r.NeedsForwarding(ctx) {
		return nil
	}
	if err := r.CheckPort(ctx); err != nil {
		return err
	}
	probe := func(ctx context.Context) error { return hostnet.ProbePort(ctx, r.Address().String()) }
	return AddonFailure(addons.Addon{Name: addons.Registry}, r.agent.Ensure(ctx, time.Minute, r.Job(), probe))
}

func (r Registry) lock(ctx context.Context, patience time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return files.Lock(ctx, r.env.lockPath(r.profile.Name, "registry-"+strconv.Itoa(int(r.profile.RegistryPort))), addons.Registry, nil)
}

// NeedsForwarding reports whether neither the driver nor the host agent serves the registry's address.
func (r Registry) NeedsForwarding(ctx context.Context) bool {
	if r.profile.PublishedRegistry == r.profile.RegistryPort {
		return false
	}
	unlock, err := r.lock(ctx, 0)
	if err == nil {
		unlock()
	}
	return err == nil
}

// Job serves the registry's address for a machine that was made without that port.
func (r Registry) Job() hostagent.Job {
	return hostagent.Job{Kind: hostagent.Registry, Listen: r.Address().String(), Target: r.profile.Nodes[0].IP.String()}
}

func (r Registry) forward(ctx context.Context) error {
	unlock, err := r.lock(ctx, time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	first := r.profile.Nodes[0]
	return serveForward(ctx, r.env, r.nodes, first, r.Address(), netip.AddrPortFrom(first.IP, addons.RegistryNodePort))
}

// CheckPort fails if something else on this computer has the registry's port.
func (r Registry) CheckPort(ctx context.Context) error {
	if err := hostnet.CheckPorts(ctx, []driver.Port{registryPort(r.profile.RegistryPort)}); err != nil {
		return reason.Of(err).WithFix("Choose another port for the registry with: devk start --registry-port=PORT")
	}
	return nil
}

func registryPort(port uint16) driver.Port {
	return driver.Port{HostIP: hostnet.Loopback(), HostPort: port, NodePort: addons.RegistryNodePort, Protocol: "tcp"}
}
