package live

import (
	"context"
	"slices"

	"devk/pkg/internal/node/pki"
)

// NoteKubeconfig checks that the context can be written, and notes where, so that
// delete finds it whatever KUBECONFIG is by then.
func (c *Cluster) NoteKubeconfig() error {
	target, err := c.Env.Kubeconfigs.Target(c.ContextEntry())
	if err == nil && !slices.Contains(c.Profile.Kubeconfigs, target) {
		c.Profile.Kubeconfigs = append(c.Profile.Kubeconfigs, target)
	}
	return err
}

// PutContext saves where the API server is, and points the kubeconfig there.
func (c *Cluster) PutContext(ctx context.Context, address string, keys pki.Bundle, makeCurrent bool) error {
	c.Profile.APIAddress = address
	if err := c.Save(); err != nil {
		return err
	}
	return c.Env.Kubeconfigs.Put(ctx, c.ContextEntry(), address, keys, makeCurrent)
}
