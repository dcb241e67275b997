package live

import (
	"cmp"
	"context"
	"slices"

	"devk/pkg/config"
	"devk/pkg/driver"
	"devk/pkg/driver/vmimage"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/workload/addons"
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
		BinaryMirror: p.BinaryMirror, ImageRepository: p.Kubernetes.ImageRepository, HubMirrors: p.MirrorsOf(config.DockerHub),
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

// TouchRecords reads all in the cache that the cluster would need for a start or a new node, so that OnRecord hears of it. It fetches nothing.
func (c *Cluster) TouchRecords() error {
	p, store := c.Profile, c.Env.Cache("")
	versions := []string{p.Kubernetes.Version}
	for _, node := range p.Nodes {
		versions = append(versions, node.Version, cmp.Or(node.BornWith, node.Version))
	}
	for _, version := range slices.Compact(slices.Sorted(slices.Values(versions))) {
		request, err := c.KitRequest(version)
		if err != nil {
			return err
		}
		var found *kit.Kit
		if recipe, used := p.KitRecipe(version); used {
			found, _ = kit.CachedAs(store, request, recipe)
		}
		if found == nil {
			found, _ = kit.Newest(store, request)
		}
		if found == nil {
			continue
		}
		found.CachedLateImages()
		if _, isVM := c.Driver.(driver.Fetcher); isVM {
			vmimage.Cached(store, found)
		}
	}
	// Nodes are born with the images of these two, enabled or not.
	for _, name := range append(p.EnabledAddons(), addons.Storage, addons.NetworkPolicy) {
		if addon, known := addons.Lookup(name); known {
			c.CachedAddon(addon)
		}
	}
	return nil
}
