package lifecycle

import (
	"context"

	"devk/pkg/driver"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
)

// Stop shuts a cluster's machines down and keeps their data. Unless keepContext
// is set, kubectl is left with no current context rather than a dead one.
func (e Env) Stop(ctx context.Context, name string, keepContext bool) error {
	return e.Locked(ctx, name, func(c *Cluster) error {
		if err := c.stop(ctx); err != nil || keepContext {
			return err
		}
		if err := e.Kubeconfigs.Deselect(ctx, c.contextEntry()); err != nil {
			e.Report.Warn(reason.Of(err))
		}
		return nil
	})
}

func (c *Cluster) stop(ctx context.Context) error {
	if err := c.declared(ctx, profile.Stopping, func() error {
		return despiteFailures(c.Profile.Nodes, func(_ int, node profile.Node) error {
			err := c.stopNode(ctx, node)
			if reason.SSHUnreachable.Is(err) && c.adopts() {
				c.Env.Report.Warn(reason.Of(err))
				return nil
			}
			return err
		})
	}); err != nil {
		return err
	}
	if _, err := c.relay(ctx, driver.Host{}, nil); err != nil {
		return err
	}
	c.Profile.Unfinished = ""
	return c.save()
}

func (c *Cluster) stopNode(ctx context.Context, node profile.Node) error {
	message := msg.New("Stopping the node {name}", "name", node.Name)
	return c.Env.Report.Step(c.label("stop", node.Name), message, func() error { return c.Driver.Stop(ctx, c.Machine(node)) })
}

// StopNode shuts one machine down. If the kubeconfig pointed at it, it then points at another control plane.
func (e Env) StopNode(ctx context.Context, name, nodeName string) error {
	return e.Locked(ctx, name, func(c *Cluster) error {
		node, err := c.Profile.Node(nodeName)
		if err != nil {
			return err
		}
		if err := c.stopNode(ctx, node); err != nil || !node.ControlPlane {
			return err
		}
		if address, keys, down := c.API(ctx); down == nil {
			return c.putContext(ctx, address, keys, false)
		}
		c.Profile.APIAddress = ""
		return c.save()
	})
}
