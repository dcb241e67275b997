package live

import (
	"cmp"
	"context"

	"devk/pkg/internal/artifact/kit"
)

// Kit returns the kit of the cluster's version, fetching it if it has left the cache.
func (c *Cluster) Kit(ctx context.Context) (*kit.Kit, error) {
	return c.KitOf(ctx, c.Profile.Kubernetes.Version)
}

// KitRequest describes the kit of a version, from the cluster's source.
func (c *Cluster) KitRequest(version string) (kit.Request, error) {
	p := c.Profile
	release, err := kit.Resolve(version)
	return kit.Request{
		Release: release, Arch: p.Arch, Source: kit.Source(cmp.Or(p.Kit, p.KitSource)),
		BinaryMirror: p.BinaryMirror, ImageRepository: p.Kubernetes.ImageRepository, HubMirrors: p.RegistryMirrors,
	}, err
}

// KitOf prefers the very kit that the cluster's nodes were made from, even if it is outdated.
func (c *Cluster) KitOf(ctx context.Context, version string) (*kit.Kit, error) {
	request, err := c.KitRequest(version)
	if err != nil {
		return nil, err
	}
	store, err := c.Store()
	if err != nil {
		return nil, err
	}
	found, cached := kit.Cached(store, request)
	if recipe, used := c.Profile.KitRecipe(version); used {
		if own, ok := kit.CachedAs(store, request, recipe); ok {
			found, cached = own, true
		}
	}
	if !cached {
		if found, err = kit.Ensure(ctx, store, request); err != nil {
			return nil, err
		}
	}
	c.Profile.UseKit(found.Manifest.Version, string(found.Manifest.Source), found.Recipe)
	return c.withAddons(ctx, found, !cached)
}
