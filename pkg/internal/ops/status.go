package ops

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/sys/shell"
)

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
func NodeStatus(ctx context.Context, c *live.Cluster, node state.Node) (status Status, problem *reason.Error) {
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
	ctx, cancel := context.WithTimeout(ctx, live.AnswerTimeout)
	defer cancel()
	status = uniform(Running)
	if !node.ControlPlane {
		status.Kubelet, _ = kubeletState(ctx, c, machine)
		return status, nil
	}
	paused := false
	var group errgroup.Group
	group.Go(func() error {
		status.Kubelet, paused = kubeletState(ctx, c, machine)
		if paused {
			cancel()
		}
		return nil
	})
	status.APIServer = apiServerState(ctx, c, found.APIAddress)
	if _ = group.Wait(); paused {
		status.APIServer = Paused
	}

	status.Kubeconfig = Configured
	if server, err := c.Env.Kubeconfigs.Server(c.ContextEntry()); err != nil {
		status.Kubeconfig, problem = Misconfigured, reason.Of(err)
	} else if address := c.APIAddress(found); server != "https://"+address && !servesAt(outer, c, server) {
		status.Kubeconfig = Misconfigured
		problem = reason.Kubeconfig.New("The kubeconfig does not point at the API server, which is now at {address}", "address", address).
			WithFix("Run: {command}", "command", "devk update-context -p "+c.Profile.Name)
	}
	return status, problem
}

// servesAt reports whether a URL is that of another control plane.
func servesAt(ctx context.Context, c *live.Cluster, server string) bool {
	if !c.Profile.VirtualIP.IsValid() {
		return false
	}
	address, _, err := c.API(ctx)
	return err == nil && server == "https://"+address
}

// Statuses asks several nodes at once, and returns each problem once.
func Statuses(ctx context.Context, c *live.Cluster, nodes []state.Node) ([]Status, []*reason.Error) {
	statuses, problems := make([]Status, len(nodes)), make([]*reason.Error, len(nodes))
	_ = parallel.All(nodes, func(i int, node state.Node) error {
		statuses[i], problems[i] = NodeStatus(ctx, c, node)
		return nil
	})
	problems = slices.DeleteFunc(problems, func(problem *reason.Error) bool { return problem == nil })
	return statuses, slices.CompactFunc(problems, func(a, b *reason.Error) bool { return a.Error() == b.Error() })
}

func kubeletState(ctx context.Context, c *live.Cluster, machine driver.Machine) (state string, paused bool) {
	var output string
	err := c.Connected(ctx, machine, func(runner driver.Runner) (err error) {
		output, err = shell.Output(ctx, runner, "systemctl is-active kubelet || true; [ ! -e "+provision.PausedFile+" ] || echo paused")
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

func apiServerState(ctx context.Context, c *live.Cluster, address string) string {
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
