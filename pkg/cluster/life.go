package cluster

import (
	"context"

	"devk/pkg/internal/ops"
	"devk/pkg/internal/plan"
)

// NodeStatus is a node's part of what `devk status` shows. Each state is Running, Stopped, Paused, Nonexistent or Error.
type NodeStatus struct {
	Name          string
	Host, Kubelet string
	// APIServer is Irrelevant for a node with no control plane.
	APIServer string
}

// Status asks every node, and answers within seconds whatever hangs. What explains a state goes to Options.Log, as a warning.
func (c *Cluster) Status(ctx context.Context) (all []NodeStatus, _ error) {
	opened, err := c.env.Open(c.name)
	if err != nil {
		return nil, err
	}
	statuses, problems := ops.Statuses(ctx, opened, opened.Profile.Nodes)
	for _, problem := range problems {
		c.env.Report.Warn(problem)
	}
	for _, status := range statuses {
		all = append(all, NodeStatus{status.Name, status.Host, status.Kubelet, status.APIServer})
	}
	return all, context.Cause(ctx)
}

// Pause stops the kubelets, and freezes the containers of the given namespaces, or of all if none is given.
func (c *Cluster) Pause(ctx context.Context, namespaces ...string) error {
	_, err := ops.Pause(ctx, c.env, c.name, namespaces)
	return c.env.Filter.Error(err)
}

// Unpause undoes Pause.
func (c *Cluster) Unpause(ctx context.Context) error {
	_, err := ops.Unpause(ctx, c.env, c.name)
	return c.env.Filter.Error(err)
}

// Upgrade takes the nodes to a version of Kubernetes one after another, or to the stable one for an empty version.
// A later Start keeps that version, whichever the options have named.
func (c *Cluster) Upgrade(ctx context.Context, version string) error {
	err := ops.Upgrade(ctx, c.env, c.name, plan.Upgrade{Version: version}, ops.Options{})
	if err == nil {
		c.config.KubernetesVersion = nil
	}
	return c.env.Filter.Error(err)
}
