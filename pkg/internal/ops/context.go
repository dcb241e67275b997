package ops

import (
	"context"

	"devk/pkg/internal/live"
	"devk/pkg/internal/node/pki"
	"devk/pkg/internal/report/reason"
)

// UpdateContext points the kubeconfig at where the API server is now, and returns that address.
func UpdateContext(ctx context.Context, env live.Env, name string) (address string, err error) {
	err = env.Locked(ctx, name, func(c *live.Cluster) error {
		var keys pki.Bundle
		if address, keys, err = c.API(ctx); err != nil {
			return err
		}
		if err := c.NoteKubeconfig(); err != nil {
			return err
		}
		return c.PutContext(ctx, address, keys, true)
	})
	return address, err
}

// SelectContext makes a running cluster's context kubectl's current one.
func SelectContext(ctx context.Context, c *live.Cluster) error {
	return c.Env.Locked(ctx, c.Profile.Name, func(c *live.Cluster) error {
		address, keys, err := c.API(ctx)
		if reason.NotRunning.Is(err) {
			return nil
		} else if err != nil {
			return err
		}
		return c.PutContext(ctx, address, keys, true)
	})
}
