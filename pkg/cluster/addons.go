package cluster

import (
	"context"

	"devk/pkg/internal/apply"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/workload/addons"
)

// EnableAddon takes a name or a folder of manifests, and returns when the addon works.
func (c *Cluster) EnableAddon(ctx context.Context, name string) error {
	return c.setAddon(ctx, name, true)
}

// DisableAddon returns when the addon's objects are gone.
func (c *Cluster) DisableAddon(ctx context.Context, name string) error {
	return c.setAddon(ctx, name, false)
}

func (c *Cluster) setAddon(ctx context.Context, name string, enable bool) error {
	addon, err := addons.Find(name)
	if err != nil {
		return err
	}
	return ops.SetAddon(ctx, c.env, c.name, addon, ops.AddonRequest{Enable: enable, DeleteData: c.deleteData, Timeout: apply.DefaultWaitTimeout})
}

// Registry returns the host and port that begin the names of images in the registry addon, for this computer and for pods alike.
func (c *Cluster) Registry(ctx context.Context) (string, error) {
	address, err := ops.RegistryAddress(ctx, c.env, c.name)
	return address, c.env.Filter.Error(err)
}
