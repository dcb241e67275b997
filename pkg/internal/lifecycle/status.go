package lifecycle

import (
	"context"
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
		return Status{Name: node.Name, Host: state, Kubelet: state, APIServer: state, Kubeconfig: state, Worker: !node.ControlPlane}
	}
	machine, found, err := c.Running(ctx, node.Name)
	switch {
	case reason.NotRunning.Is(err), reason.NotFound.Is(err):
		return uniform(string(found.State)), nil
	case err != nil:
		return uniform(Failed), reason.Of(err)
	}

	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	status = uniform(Running)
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
	} else if server != "https://"+found.APIAddress {
		status.Kubeconfig = Misconfigured
		problem = reason.Kubeconfig.New("The kubeconfig does not point at the API server, which is now at {address}", "address", found.APIAddress).
			WithFix("Run: {command}", "command", "devk update-context -p "+c.Profile.Name)
	}
	return status, problem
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
