package live

import (
	"context"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
)

// Nodes reaches a cluster's machines through its driver.
type Nodes struct {
	profile  *state.Profile
	dir      string
	location Location
}

// Nodes returns the part of the cluster that reaches its machines.
func (c *Cluster) Nodes() Nodes {
	return Nodes{profile: c.Profile, dir: c.Dir(), location: c.Location()}
}

// Driver is the cluster's driver, at the place where the nodes were last found.
func (n Nodes) Driver() driver.Driver { return n.location.provider.Driver }

// Identity names the cluster to its driver.
func (n Nodes) Identity() driver.Cluster { return identity(n.profile, n.dir) }

func identity(p *state.Profile, dir string) driver.Cluster {
	return driver.Cluster{Name: p.Name, Owner: p.Owner, Dir: dir, Network: p.SharedNetwork}
}

// Adopts reports whether the nodes are hosts that exist without devk.
func (n Nodes) Adopts() bool {
	_, adopts := n.Driver().(driver.Adopter)
	return adopts
}

// AreThrowaway is true of a spare, and of a cluster that was made for one command. Nobody wants those back after a reboot.
func (n Nodes) AreThrowaway() bool {
	_, unmarked := n.location.env.Profiles.Spare(n.profile.Name)
	return n.profile.Lease != "" || unmarked == nil
}

// Machine describes a node to the driver.
func (n Nodes) Machine(node state.Node) driver.Machine {
	p := n.profile
	machine := driver.Machine{
		Cluster: n.Identity(), Name: node.Name, IP: node.IP, IPv6: node.IPv6, Subnet: p.Network, Login: node.Login, Etcd: node.Etcd,
		CPUs: int(p.CPUs), MemoryMiB: int(p.MemoryMiB), ListenAddress: p.ListenAddress, KeepsIP: p.Addressing().KeepsAddress(node),
	}
	if n.Driver().Traits().SharesKernel {
		machine.AutoRestart = !n.AreThrowaway()
		machine.Mounts, machine.DNSSearch = p.MountsOf(node), p.DNSSearch
	}
	if n.Adopts() {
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
		if node.ControlPlane {
			machine.Env = []string{"KUBECONFIG=/etc/kubernetes/admin.conf"}
		}
	}
	return machine
}

// Running returns the named node, or the first, and fails unless it is running.
func (n Nodes) Running(ctx context.Context, nodeName string) (driver.Machine, driver.Status, error) {
	node, err := n.profile.Node(nodeName)
	if err != nil {
		return driver.Machine{}, driver.Status{}, err
	}
	machine := n.Machine(node)
	ctx, cancel := context.WithTimeout(ctx, Stretch(n.profile, AnswerTimeout))
	defer cancel()
	if err := n.location.learn(ctx); err != nil {
		return machine, driver.Status{}, err
	}
	status, err := n.Driver().Inspect(ctx, machine)
	if err != nil || status.State == driver.Running {
		return machine, status, err
	}
	problem := reason.NotRunning.New("The node {name} is not running", "name", node.Name)
	if status.State == driver.Missing {
		problem = reason.NotFound.New("The node {name} does not exist", "name", node.Name)
	}
	return machine, status, problem.WithFix("Run: {command}", "command", "devk start -p "+n.profile.Name)
}

// OnNode runs work with a runner for the named node, or the first, which must be running.
func (n Nodes) OnNode(ctx context.Context, nodeName string, work func(driver.Runner) error) error {
	machine, _, err := n.Running(ctx, nodeName)
	if err != nil {
		return err
	}
	return n.Connected(ctx, machine, work)
}

// Connected runs work with a runner for a machine that is known to be running.
func (n Nodes) Connected(ctx context.Context, machine driver.Machine, work func(driver.Runner) error) error {
	runner, err := n.Driver().Connect(ctx, machine)
	if err != nil {
		return err
	}
	defer runner.Close()
	return work(runner)
}

// Label names a step or span that each node has one of.
func (n Nodes) Label(step, node string) string {
	if node == n.profile.Nodes[0].Name {
		return step
	}
	return step + " " + node
}

// Reachable reports whether this computer has a route to the nodes, which must be running.
// An engine may look local and be in a VM, as Colima's is.
func (n Nodes) Reachable(host driver.Host) bool {
	return host.Routable && (n.Adopts() || !n.Driver().Traits().SharesKernel || hostnet.Attached(n.profile.Network))
}
