package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"devk/pkg/driver"
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/event"
	"devk/pkg/internal/kubeconfig"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/netcheck"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

// Finding is the result of checking one hop.
type Finding struct {
	// Hop is a name for scripts, and Title one for people.
	Hop   string
	Title msg.Message
	// Problem is nil if the hop works.
	Problem *reason.Error
	// Optional is true of a hop that nothing depends on, such as a driver that is not used.
	Optional bool
}

// examination collects findings in order.
type examination []Finding

// note records a hop, and reports whether those that depend on it can be checked.
func (x *examination) note(hop string, title msg.Message, err error) bool {
	finding := Finding{Hop: hop, Title: title}
	if err != nil {
		finding.Problem = reason.Of(err)
	}
	*x = append(*x, finding)
	return err == nil
}

// asError keeps a nil problem from becoming an error that is not nil.
func asError(problem *reason.Error) error {
	if problem == nil {
		return nil
	}
	return problem
}

// Doctor checks the host, the drivers and, if it exists, the named cluster, from
// the nearest hop to the farthest. It changes nothing.
func (e Env) Doctor(ctx context.Context, name string) ([]Finding, error) {
	if err := profile.CheckName(name); err != nil {
		return nil, err
	}
	var x examination
	x.note("home", msg.New("devk can write to {path}", "path", e.Profiles.Home), checkWritable(e.Profiles.Home))
	cluster, err := e.Open(name)
	entry := kubeconfig.Entry{Name: name, Owner: e.Profiles.Owner()}
	if cluster != nil {
		entry = cluster.contextEntry()
	}
	_, unusable := e.Kubeconfigs.Target(entry)
	x.note("kubeconfig", msg.New("The kubeconfig can take the cluster's context"), unusable)
	if reason.NotFound.Is(err) {
		e.examineDrivers(ctx, &x)
	} else if x.note("profile", msg.New("The profile {name} can be read", "name", name), err) {
		cluster.examine(ctx, &x)
	}
	return x, ctx.Err()
}

// checkWritable tries the folder, or the nearest above it that exists.
func checkWritable(dir string) error {
	file, err := os.CreateTemp(dir, ".devk-doctor-")
	if errors.Is(err, os.ErrNotExist) && filepath.Dir(dir) != dir {
		return checkWritable(filepath.Dir(dir))
	} else if err != nil {
		return fmt.Errorf("writing a file: %w", err)
	}
	_, err = file.Write(make([]byte, 1<<20))
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

func driverTitle(name string) msg.Message {
	return msg.New("The {driver} driver works", "driver", name)
}

func (e Env) examineDrivers(ctx context.Context, x *examination) {
	none := error(reason.NoDriver.New("No driver works here"))
	for _, entry := range drivers.All() {
		opened := entry.Open(e.Cache(""), nil)
		if _, adopts := opened.(driver.Adopter); adopts {
			continue
		}
		_, err := opened.Probe(ctx)
		if x.note("driver-"+entry.Name, driverTitle(entry.Name), err) {
			none = nil
		}
		(*x)[len(*x)-1].Optional = true
	}
	x.note("driver", msg.New("At least one driver works"), none)
}

func (c *Cluster) examine(ctx context.Context, x *examination) {
	var host driver.Host
	err := c.locate(ctx)
	if err == nil {
		host, err = c.Driver.Probe(ctx)
	}
	if !x.note("driver", driverTitle(c.Profile.Driver), err) {
		return
	}
	machine, found, err := c.Running(ctx, "")
	if !x.note("node", msg.New("The node {name} is running", "name", machine.Name), err) {
		return
	}
	if len(c.Profile.Nodes) > 1 {
		x.note("nodes", msg.New("The other nodes are running"), despiteFailures(c.Profile.Nodes[1:], func(_ int, node profile.Node) error {
			_, _, err := c.Running(ctx, node.Name)
			return err
		}))
	}
	if found.SSH != nil && !c.adopts() && !x.note("host-to-ssh", msg.New("This computer reaches the node's SSH port"), netcheck.SSH(ctx, found.SSH.Address, netcheck.DefaultSSHPatience())) {
		return
	}

	status, misconfigured := c.NodeStatus(ctx, c.Profile.Nodes[0])
	var down error
	if status.APIServer != Running || status.Kubelet != Running {
		down = reason.APIUnreachable.New("The API server at {address} is {apiserver}, and the kubelet is {kubelet}",
			"address", found.APIAddress, "apiserver", status.APIServer, "kubelet", status.Kubelet)
	}
	x.note("host-to-api", msg.New("This computer reaches the API server"), down)
	x.note("context", msg.New("The kubeconfig points at the API server"), asError(misconfigured))
	if c.Env.Proxy.Active() {
		var captured *reason.Error
		netcheck.Proxy(c.Env.Proxy, machine.IP, func(e event.Event) {
			if e.Kind == event.Warning {
				captured = e.Problem
			}
		})
		x.note("no-proxy", msg.New("Requests for the node bypass the proxy"), asError(captured))
		(*x)[len(*x)-1].Optional = !c.reachesNodes(host)
	}
	if err := c.connected(ctx, machine, func(runner driver.Runner) error { return c.examineInside(ctx, runner, host, x) }); err != nil {
		x.note("host-to-node", msg.New("devk can run commands on the node"), err)
	}
}

func (c *Cluster) examineInside(ctx context.Context, runner driver.Runner, host driver.Host, x *examination) error {
	settings, err := provision.CurrentProxy(ctx, runner)
	if err != nil {
		return reason.Provision.Wrap(err, "Could not read the proxy settings of the node")
	}
	x.note("limits", msg.New("The kernel's limits are high enough"), asError(c.checkLimits(ctx, runner)))
	x.note("pod-to-service", msg.New("A pod resolves and reaches a Service"), ready.Cluster{Kubernetes: c.Profile.Kubernetes, Host: host, Runner: runner}.CheckFromPod(ctx))

	// One request crosses all of these hops, and its fault says where it stopped.
	target, problem := c.registryTarget(settings), asError(c.checkRegistry(ctx, runner, settings))
	at := func(ids ...reason.ID) error {
		for _, id := range ids {
			if id.Is(problem) {
				return problem
			}
		}
		return nil
	}
	if name := target.Lookup(); name != "" && !x.note("node-to-dns", msg.New("The node looks up {name}", "name", name), at(reason.NodeDNS)) {
		return nil
	}
	if target.Proxy != nil && !x.note("node-to-proxy", msg.New("The proxy {proxy} serves the node", "proxy", target.Proxy.Host), at(reason.NodeProxy, reason.NodeProxyAuth)) {
		return nil
	}
	x.note("node-to-registry", msg.New("The node reaches and trusts {registry}", "registry", target.Registry), problem)
	return nil
}
