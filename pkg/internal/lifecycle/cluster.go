package lifecycle

import (
	"context"
	"net"
	"net/netip"
	"time"

	"devk/pkg/driver"
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/kit"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kubeconfig"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// Cluster is a profile together with its driver.
type Cluster struct {
	Env     Env
	Profile *profile.Profile
	Driver  driver.Driver
	// baked is set once Kit has returned a kit with the storage addon's images.
	baked bool
}

// Open loads a cluster's profile. It reaches for nothing else.
func (e Env) Open(name string) (*Cluster, error) {
	if err := profile.CheckName(name); err != nil {
		return nil, err
	}
	saved, err := e.Profiles.Load(name)
	if err != nil {
		return nil, err
	}
	entry, err := drivers.Find(saved.Driver)
	if err != nil {
		return nil, err
	}
	return &Cluster{Env: e, Profile: saved, Driver: entry.Open(e.Cache(""), saved.DriverOptions)}, nil
}

// Locked runs work on a cluster that no other command is changing.
func (e Env) Locked(ctx context.Context, name string, work func(*Cluster) error) error {
	// A name with no profile should leave no lock file behind.
	if _, err := e.Open(name); err != nil {
		return err
	}
	unlock, err := e.Profiles.Lock(ctx, name, e.Report)
	if err != nil {
		return err
	}
	defer unlock()
	cluster, err := e.Open(name)
	if err != nil {
		return err
	}
	return work(cluster)
}

// Dir is the profile's folder.
func (c *Cluster) Dir() string { return c.Env.Profiles.Dir(c.Profile.Name) }

func (c *Cluster) save() error { return c.Env.Profiles.Save(c.Profile) }

func (c *Cluster) identity() driver.Cluster {
	return driver.Cluster{Name: c.Profile.Name, Owner: c.Profile.Owner, Dir: c.Dir()}
}

func (c *Cluster) contextEntry() kubeconfig.Entry {
	return kubeconfig.Entry{Name: c.Profile.Name, Owner: c.Profile.Owner}
}

// Machine describes a node to the driver.
func (c *Cluster) Machine(node profile.Node) driver.Machine {
	p := c.Profile
	ports := p.PublishedPorts()
	if p.PublishedRegistry != 0 {
		ports = append(ports, registryPort(p.PublishedRegistry))
	}
	return driver.Machine{
		Cluster: c.identity(), Name: node.Name, IP: node.IP, Subnet: p.Network,
		CPUs: int(p.CPUs), MemoryMiB: int(p.MemoryMiB),
		APIPort: p.Kubernetes.APIServerPort, ListenAddress: p.ListenAddress, Ports: ports, Mounts: p.Mounts,
	}
}

// Running returns the named node, or the first, and fails unless it is running.
func (c *Cluster) Running(ctx context.Context, nodeName string) (driver.Machine, driver.Status, error) {
	node, err := c.Profile.Node(nodeName)
	if err != nil {
		return driver.Machine{}, driver.Status{}, err
	}
	machine := c.Machine(node)
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	status, err := c.Driver.Inspect(ctx, machine)
	if err != nil || status.State == driver.Running {
		return machine, status, err
	}
	problem := reason.NotRunning.New("The node {name} is not running", "name", node.Name)
	if status.State == driver.Missing {
		problem = reason.NotFound.New("The node {name} does not exist", "name", node.Name)
	}
	return machine, status, problem.WithFix("Run: {command}", "command", "devk start -p "+c.Profile.Name)
}

// OnNode runs work with a runner for the named node, or the first, which must be running.
func (c *Cluster) OnNode(ctx context.Context, nodeName string, work func(driver.Runner) error) error {
	machine, _, err := c.Running(ctx, nodeName)
	if err != nil {
		return err
	}
	return c.connected(ctx, machine, work)
}

func (c *Cluster) connected(ctx context.Context, machine driver.Machine, work func(driver.Runner) error) error {
	runner, err := c.Driver.Connect(ctx, machine)
	if err != nil {
		return err
	}
	defer runner.Close()
	return work(runner)
}

// API returns the address and keys of a running cluster's API server.
func (c *Cluster) API(ctx context.Context) (address string, keys pki.Bundle, err error) {
	_, status, err := c.Running(ctx, "")
	if err == nil {
		keys, err = pki.Load(c.Dir())
	}
	return status.APIAddress, keys, err
}

// SelectContext makes a running cluster's context kubectl's current one.
func (c *Cluster) SelectContext(ctx context.Context) error {
	return c.Env.Locked(ctx, c.Profile.Name, func(c *Cluster) error {
		address, keys, err := c.API(ctx)
		if reason.NotRunning.Is(err) {
			return nil
		} else if err != nil {
			return err
		}
		return c.putContext(ctx, address, keys, true)
	})
}

// Client connects to a running cluster's API server.
func (c *Cluster) Client(ctx context.Context) (*kube.Client, error) {
	address, keys, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	return kube.New(address, keys)
}

// IP returns the address of the named node, or of the first, which must be running.
func (c *Cluster) IP(ctx context.Context, nodeName string) (netip.Addr, error) {
	node, err := c.Profile.Node(nodeName)
	if err != nil {
		return netip.Addr{}, err
	}
	// Scripts call this in loops, and an open port answers far sooner than an engine.
	if c.Profile.APIAddress != "" && node.Name == c.Profile.Nodes[0].Name {
		if connection, err := (&net.Dialer{Timeout: 100 * time.Millisecond}).DialContext(ctx, "tcp", c.Profile.APIAddress); err == nil {
			return node.IP, connection.Close()
		}
	}
	_, _, err = c.Running(ctx, nodeName)
	return node.IP, err
}

// Kit returns the kit that the cluster was made from, fetching it if it has left the cache.
func (c *Cluster) Kit(ctx context.Context) (*kit.Kit, error) {
	p := c.Profile
	release, err := kit.Resolve(p.Kubernetes.Version)
	if err != nil {
		return nil, err
	}
	trusted, err := c.Env.TrustedCAs(p.Spec)
	if err != nil {
		return nil, err
	}
	request := kit.Request{Release: release, Arch: p.Arch, Source: p.KitSource, BinaryMirror: p.BinaryMirror, ImageRepository: p.Kubernetes.ImageRepository}
	if p.Kit != "" {
		request.Source = p.Kit
	}
	store := c.Env.Cache(trusted)
	found, cached := kit.Cached(store, release.Version, p.Arch, request.Source)
	if !cached {
		if found, err = kit.Ensure(ctx, store, request); err != nil {
			return nil, err
		}
	}
	return c.withStorage(ctx, found, !cached)
}
