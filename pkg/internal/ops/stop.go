package ops

import (
	"context"
	"errors"

	"devk/pkg/driver"
	"devk/pkg/internal/live"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/parallel"
)

// Stop shuts a cluster's machines down and keeps their data. Unless keepContext
// is set, kubectl is left with no current context rather than a dead one.
func Stop(ctx context.Context, env live.Env, name string, keepContext bool) error {
	return env.Locked(ctx, name, func(c *live.Cluster) error {
		if err := stop(ctx, c); err != nil || keepContext {
			return err
		}
		if err := env.Kubeconfigs.Deselect(ctx, c.ContextEntry()); err != nil {
			env.Report.Warn(reason.Of(err))
		}
		return nil
	})
}

func stop(ctx context.Context, c *live.Cluster) error {
	if err := declared(ctx, c, state.Stopping, func() error {
		// A hook may need a pod on another node.
		_ = parallel.All(c.Profile.Nodes, func(_ int, node state.Node) error {
			c.RunStopHooks(ctx, node)
			return nil
		})
		return parallel.All(c.Profile.Nodes, func(_ int, node state.Node) error {
			err := stopNode(ctx, c, node)
			if errors.Is(err, driver.ErrUnreachable) && c.Adopts() {
				c.Env.Report.Warn(reason.Of(err))
				return nil
			}
			return err
		})
	}); err != nil {
		return err
	}
	if _, err := c.SetRelays(ctx, driver.Host{}, nil); err != nil {
		return err
	}
	if err := c.EndImageServer(); err != nil {
		return err
	}
	c.Profile.Unfinished = ""
	return c.Save()
}

func stopNode(ctx context.Context, c *live.Cluster, node state.Node) error {
	message := msg.New("Stopping the node {name}", "name", node.Name)
	return c.Env.Report.Step(c.Label("stop", node.Name), message, func() error { return c.Driver.Stop(ctx, c.Machine(node)) })
}
