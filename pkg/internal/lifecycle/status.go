package lifecycle

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/pki"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/shell"
)

// answerTimeout is how long a report waits for an engine or a node that may be hung.
const answerTimeout = 4 * time.Second

// The values in a Status, besides the states of a machine.
const (
	Running       = string(driver.Running)
	Stopped       = string(driver.Stopped)
	Paused        = string(driver.Paused)
	Failed        = "Error"
	Configured    = "Configured"
	Misconfigured = "Misconfigured"
	Irrelevant    = "Irrelevant"
)

// Status is one node's state, in the shape that `minikube status` gives it.
type Status struct {
	Name       string
	Host       string
	Kubelet    string
	APIServer  string
	Kubeconfig string
	// Worker is true of a node with no control plane.
	Worker bool
}

// NodeStatus answers within seconds whatever hangs. The problem, if any, explains the status.
func (c *Cluster) NodeStatus(ctx context.Context, node profile.Node) (status Status, problem *reason.Error) {
	uniform := func(state string) Status {
		if !node.ControlPlane {
			return Status{Name: node.Name, Host: state, Kubelet: state, APIServer: Irrelevant, Kubeconfig: Irrelevant, Worker: true}
		}
		return Status{Name: node.Name, Host: state, Kubelet: state, APIServer: state, Kubeconfig: state}
	}
	machine, found, err := c.Running(ctx, node.Name)
	switch {
	case reason.NotRunning.Is(err), reason.NotFound.Is(err):
		return uniform(string(found.State)), nil
	case err != nil:
		return uniform(Failed), reason.Of(err)
	}

	outer := ctx
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	status = uniform(Running)
	if !node.ControlPlane {
		status.Kubelet, _ = c.kubeletState(ctx, machine)
		return status, nil
	}
	paused := false
	var group errgroup.Group
	group.Go(func() error {
		status.Kubelet, paused = c.kubeletState(ctx, machine)
		if paused {
			cancel()
		}
		return nil
	})
	status.APIServer = c.apiServerState(ctx, found.APIAddress)
	if _ = group.Wait(); paused {
		status.APIServer = Paused
	}

	status.Kubeconfig = Configured
	if server, err := c.Env.Kubeconfigs.Server(c.contextEntry()); err != nil {
		status.Kubeconfig, problem = Misconfigured, reason.Of(err)
	} else if address := c.apiAddress(found); server != "https://"+address && !c.servesAt(outer, server) {
		status.Kubeconfig = Misconfigured
		problem = reason.Kubeconfig.New("The kubeconfig does not point at the API server, which is now at {address}", "address", address).
			WithFix("Run: {command}", "command", "devk update-context -p "+c.Profile.Name)
	}
	return status, problem
}

// servesAt reports whether a URL is that of another control plane.
func (c *Cluster) servesAt(ctx context.Context, server string) bool {
	if !c.Profile.VirtualIP.IsValid() {
		return false
	}
	address, _, err := c.API(ctx)
	return err == nil && server == "https://"+address
}

// Statuses asks several nodes at once, and returns each problem once.
func (c *Cluster) Statuses(ctx context.Context, nodes []profile.Node) ([]Status, []*reason.Error) {
	statuses, problems := make([]Status, len(nodes)), make([]*reason.Error, len(nodes))
	_ = despiteFailures(nodes, func(i int, node profile.Node) error {
		statuses[i], problems[i] = c.NodeStatus(ctx, node)
		return nil
	})
	problems = slices.DeleteFunc(problems, func(problem *reason.Error) bool { return problem == nil })
	return statuses, slices.CompactFunc(problems, func(a, b *reason.Error) bool { return a.Error() == b.Error() })
}

func (c *Cluster) kubeletState(ctx context.Context, machine driver.Machine) (state string, paused bool) {
	var output string
	err := c.connected(ctx, machine, func(runner driver.Runner) (err error) {
		output, err = shell.Output(ctx, runner, "systemctl is-active kubelet || true; [ ! -e "+pausedFile+" ] || echo paused")
		return err
	})
	switch {
	case err != nil, strings.HasPrefix(output, "activating"), strings.HasPrefix(output, "failed"):
		return Failed, false
	case strings.HasPrefix(output, "active"):
		return Running, false
	default:
		return Stopped, strings.HasSuffix(output, "paused")
	}
}

func (c *Cluster) apiServerState(ctx context.Context, address string) string {
	keys, err := pki.Load(c.Dir())
	if err != nil {
		return Failed
	}
	client, err := kube.New(address, keys)
	if err != nil {
		return Failed
	}
	if client.Check(ctx, "/livez") != nil {
		return Stopped
	}
	return Running
}
