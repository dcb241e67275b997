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
	c.Profile.APIAddress = ""
	c.declare(profile.Stopping)
	for _, node := range c.Profile.Nodes {
		if err := c.Env.Report.Step("stop", msg.New("Stopping the node {name}", "name", node.Name), func() error {
			return c.Driver.Stop(ctx, c.Machine(node))
		}); err != nil {
			return err
		}
	}
	if _, err := c.relay(ctx, driver.Host{}, nil); err != nil {
		return err
	}
	if c.Profile.Unfinished == profile.Stopping {
		c.Profile.Unfinished = ""
	}
	return c.save()
}
