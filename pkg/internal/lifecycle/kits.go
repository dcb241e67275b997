package lifecycle

import (
	"cmp"
	"context"
	"io"

	"devk/pkg/internal/kit"
	"devk/pkg/internal/ociimage"
	"devk/pkg/internal/provision"
	"devk/pkg/internal/reason"
)

// Kit returns the kit of the cluster's version, fetching it if it has left the cache.
func (c *Cluster) Kit(ctx context.Context) (*kit.Kit, error) {
	return c.kitOf(ctx, c.Profile.Kubernetes.Version)
}

func (c *Cluster) kitRequest(version string) (kit.Request, error) {
	p := c.Profile
	release, err := kit.Resolve(version)
	return kit.Request{
		Release: release, Arch: p.Arch, Source: cmp.Or(p.Kit, p.KitSource),
		BinaryMirror: p.BinaryMirror, ImageRepository: p.Kubernetes.ImageRepository, HubMirrors: p.RegistryMirrors,
	}, err
}

// kitOf prefers the very kit that the cluster's nodes were made from, even if it is outdated.
func (c *Cluster) kitOf(ctx context.Context, version string) (*kit.Kit, error) {
	request, err := c.kitRequest(version)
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
	c.Profile.UseKit(found)
	return c.withAddons(ctx, found, !cached)
}

// supplyLateImages gives a node the images that only its own kubeadm could name.
func (c *Cluster) supplyLateImages(ctx context.Context, m *member) error {
	request, err := c.kitRequest(m.Version)
	if err != nil || request.Release.Listed() {
		return err
	}
	from, err := c.kitOf(ctx, m.Version)
	if err != nil {
		return err
	}
	late, err := from.LateImages(ctx, request, m.runner)
	if err != nil || len(late) == 0 {
		return err
	}
	err = provision.ImportImages(ctx, m.runner, func(out io.Writer) error { return ociimage.WriteArchive(c.Env.Cache(""), out, late) })
	return reason.Provision.Wrap(err, "Could not load Kubernetes' images into {name}", "name", m.Name)
}

// noteEndOfLife says so if the version gets no more fixes.
func (e Env) noteEndOfLife(version string) {
	if release := (kit.Release{Version: version}); release.EndOfLife() {
		e.Report.Info("Kubernetes {minor} is no longer supported upstream; the current version is {current}", "minor", release.Minor(), "current", kit.Releases()[0].Minor())
	}
}
