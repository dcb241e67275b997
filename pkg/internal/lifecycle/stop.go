package lifecycle

import (
	"context"

	"devk/pkg/internal/msg"
	"devk/pkg/internal/reason"
)

// Stop shuts a cluster's machines down and keeps their data. Unless keepContext
// is set, kubectl is left with no current context rather than a dead one.
func (e Env) Stop(ctx context.Context, name string, keepContext bool) error {
	return e.Locked(ctx, name, func(c *Cluster) error {
		for _, node := range c.Profile.Nodes {
			if err := e.Report.Step("stop", msg.New("Stopping the node {name}", "name", node.Name), func() error {
				return c.Driver.Stop(ctx, c.Machine(node))
			}); err != nil {
				return err
			}
		}
		c.Profile.APIAddress = ""
		if err := c.save(); err != nil || keepContext {
			return err
		}
		if err := e.Kubeconfigs.Deselect(ctx, c.contextEntry()); err != nil {
			e.Report.Warn(reason.Of(err))
		}
		return nil
	})
}
