package live

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/kube/kubeconfig"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// Cluster is a profile together with its driver.
type Cluster struct {
	Env     Env
	Profile *state.Profile
	Driver  driver.Driver
	// baked has the addons whose images are in the kit that Kit has returned.
	baked map[string]bool

	// locator is nil for a driver that has only one place for machines.
	locator  driver.Locator
	locating sync.Once
	// lost is why learnLocation could not find the nodes.
	lost error
}

// Open loads a cluster's profile. It reaches for nothing else.
func (e Env) Open(name string) (*Cluster, error) {
	if err := state.CheckName(name); err != nil {
		return nil, err
	}
	saved, err := e.Profiles.Load(name)
	if err != nil {
		return nil, err
	}
	entry, err := e.Drivers.Find(saved.Driver)
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{Env: e, Profile: saved}
	cluster.OpenDriver(entry, e.Cache(""))
	return cluster, nil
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
	before := cluster.Profile.Location
	if err := cluster.Locate(ctx); err != nil {
		return err
	}
	if cluster.Profile.Location != before {
		if err := cluster.Save(); err != nil {
			return err
		}
	}
	return cluster.Screen(ctx, work(cluster))
}

// Dir is the profile's folder.
func (c *Cluster) Dir() string { return c.Env.Profiles.Dir(c.Profile.Name) }

// Save writes the profile. The caller holds its lock.
func (c *Cluster) Save() error { return c.Env.Profiles.Save(c.Profile) }

// Identity names the cluster to its driver.
func (c *Cluster) Identity() driver.Cluster {
	return driver.Cluster{Name: c.Profile.Name, Owner: c.Profile.Owner, Dir: c.Dir(), Network: c.Profile.SharedNetwork}
}

// ContextEntry names the cluster in a kubeconfig.
func (c *Cluster) ContextEntry() kubeconfig.Entry {
	return kubeconfig.Entry{Name: c.Profile.Name, Owner: c.Profile.Owner, Namespace: c.Profile.Namespace}
}

// Adopts reports whether the nodes are hosts that exist without devk.
func (c *Cluster) Adopts() bool {
	_, adopts := c.Driver.(driver.Adopter)
	return adopts
}

// Machine describes a node to the driver.
func (c *Cluster) Machine(node state.Node) driver.Machine {
	p := c.Profile
	machine := driver.Machine{
		Cluster: c.Identity(), Name: node.Name, IP: node.IP, IPv6: node.IPv6, Subnet: p.Network, Login: node.Login, Etcd: node.Etcd,
		CPUs: int(p.CPUs), MemoryMiB: int(p.MemoryMiB), ListenAddress: p.ListenAddress, KeepsIP: p.KeepsAddress(node),
	}
	if c.Driver.Traits().SharesKernel {
		machine.Mounts, machine.DNSSearch = p.MountsOf(node), p.DNSSearch
	}
	if c.Adopts() {
		machine.IP, machine.IPv6 = node.InternalAddress(false), node.InternalAddress(true)
	}
	if node.ControlPlane {
		machine.APIPort = p.Kubernetes.APIServerPort
	}
	if machine.Ports = p.PortsOf(node); node.Name == p.Nodes[0].Name && p.PublishedRegistry != 0 {
		machine.Ports = append(machine.Ports, registryPort(p.PublishedRegistry))
	}
	if p.KindName != "" {
		role := map[bool]string{true: config.ControlPlaneRole, false: config.WorkerRole}[node.ControlPlane]
		machine.Labels = map[string]string{"io.x-k8s.kind.cluster": p.KindName, "io.x-k8s.kind.role": role}
	}
	return machine
}

// Running returns the named node, or the first, and fails unless it is running.
func (c *Cluster) Running(ctx context.Context, nodeName string) (driver.Machine, driver.Status, error) {
	node, err := c.Profile.Node(nodeName)
	if err != nil {
		return driver.Machine{}, driver.Status{}, err
	}
	machine := c.Machine(node)
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	if err := c.learnLocation(ctx); err != nil {
		return machine, driver.Status{}, err
	}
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
	return c.Connected(ctx, machine, work)
}

// Connected runs work with a runner for a machine that is known to be running.
func (c *Cluster) Connected(ctx context.Context, machine driver.Machine, work func(driver.Runner) error) error {
	runner, err := c.Driver.Connect(ctx, machine)
	if err != nil {
		return err
	}
	defer runner.Close()
	return work(runner)
}

// API returns the address and keys of a running cluster's API server.
func (c *Cluster) API(ctx context.Context) (address string, keys pki.Bundle, err error) {
	for _, node := range c.Profile.Nodes {
		if !node.ControlPlane {
			continue
		}
		_, status, failure := c.Running(ctx, node.Name)
		if failure == nil {
			keys, err = pki.Load(c.Dir())
			return c.APIAddress(status), keys, err
		}
		err = cmp.Or(err, failure)
	}
	return "", keys, err
}

// APIAddress is the one that control planes share if this computer reaches it, and else that of the given one.
func (c *Cluster) APIAddress(controlPlane driver.Status) string {
	if p := c.Profile; p.Routable && p.VirtualIP.IsValid() {
		return netip.AddrPortFrom(p.VirtualIP, p.Kubernetes.APIServerPort).String()
	}
	return controlPlane.APIAddress
}

// InternalAPIAddress is the API server's on the cluster's network. A shared network may give a node another address, and resolves its name.
func (c *Cluster) InternalAPIAddress() string {
	p := c.Profile
	host := cmp.Or(p.VirtualIP, p.Nodes[0].IP).String()
	if p.SharedNetwork != "" && !p.VirtualIP.IsValid() {
		host = p.Nodes[0].Name
	}
	return net.JoinHostPort(host, strconv.Itoa(int(p.Kubernetes.APIServerPort)))
}

// Client connects to a running cluster's API server.
func (c *Cluster) Client(ctx context.Context) (*kube.Client, error) {
	address, keys, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	return kube.New(address, keys)
}

// Label names a step or span that each node has one of.
func (c *Cluster) Label(step, node string) string {
	if node == c.Profile.Nodes[0].Name {
		return step
	}
	return step + " " + node
}

// Snapshots opens the cluster's.
func (c *Cluster) Snapshots() snapshot.Store { return snapshot.Store{ProfileDir: c.Dir()} }

// AnswerTimeout is how long a report waits for an engine or a node that may be hung.
const AnswerTimeout = 4 * time.Second
