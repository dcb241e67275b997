package cluster

import (
	"context"

	"devk/pkg/internal/apply"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
)

// LoadImage copies an image from this computer's Docker or Podman to all nodes.
func (c *Cluster) LoadImage(ctx context.Context, image string) error {
	return c.load(ctx, func(driver string) images.Source { return images.FromEngines(images.Engines(driver), image, nil) })
}

// LoadArchive copies the images of a file that `docker save` wrote, or of an OCI layout, to all nodes.
func (c *Cluster) LoadArchive(ctx context.Context, path string) error {
	return c.load(ctx, func(string) images.Source { return images.FromPath(path) })
}

func (c *Cluster) load(ctx context.Context, source func(driver string) images.Source) error {
	opened, err := c.env.Open(c.name)
	if err != nil {
		return err
	}
	return c.env.Filter.Error(opened.WithImages(ctx, func(nodes images.Nodes) error {
		_, err := nodes.Load(ctx, source(opened.Profile.Driver), "")
		return err
	}))
}

// PruneImages frees the builds that no name, pod or snapshot needs.
func (c *Cluster) PruneImages(ctx context.Context) error {
	opened, err := c.env.Open(c.name)
	if err != nil {
		return err
	}
	return c.env.Filter.Error(opened.WithImages(ctx, func(nodes images.Nodes) error {
		_, err := nodes.Prune(ctx)
		return err
	}))
}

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
