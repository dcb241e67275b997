package lifecycle

import (
	"context"
	"slices"

	"devk/pkg/internal/pki"
)

// noteKubeconfig checks that the context can be written, and notes where, so that
// delete finds it whatever KUBECONFIG is by then.
func (c *Cluster) noteKubeconfig() error {
	target, err := c.Env.Kubeconfigs.Target(c.contextEntry())
	if err == nil && !slices.Contains(c.Profile.Kubeconfigs, target) {
		c.Profile.Kubeconfigs = append(c.Profile.Kubeconfigs, target)
	}
	return err
}

func (c *Cluster) putContext(ctx context.Context, address string, keys pki.Bundle, makeCurrent bool) error {
	c.Profile.APIAddress = address
	if err := c.save(); err != nil {
		return err
	}
	return c.Env.Kubeconfigs.Put(ctx, c.contextEntry(), address, keys, makeCurrent)
}

// UpdateContext points the kubeconfig at where the API server is now, and returns that address.
func (e Env) UpdateContext(ctx context.Context, name string) (address string, err error) {
	err = e.Locked(ctx, name, func(c *Cluster) error {
		var keys pki.Bundle
		if address, keys, err = c.API(ctx); err != nil {
			return err
		}
		if err := c.noteKubeconfig(); err != nil {
			return err
		}
		return c.putContext(ctx, address, keys, true)
	})
	return address, err
}
