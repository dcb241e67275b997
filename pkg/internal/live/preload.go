package live

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"

	"devk/pkg/internal/artifact/bundle"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
)

// A preload is a record of one image's archive, by the image's name. Only a bundle installs one.
func preloadFolder(arch string) string { return "preload/" + arch + "-" }

// AddPreloads puts images from an engine or a registry in the cache, and in the bundle.
func (c *Cluster) AddPreloads(ctx context.Context, names []string, contents *bundle.Contents) error {
	store, err := c.Store()
	if err != nil {
		return err
	}
	for _, name := range names {
		full, archive, err := images.Archive(ctx, store, images.Engines(c.Profile.Driver), name, c.Profile.Arch)
		if err != nil {
			return err
		}
		record, err := json.Marshal(cache.Set{full: archive})
		if err != nil {
			return err
		}
		contents.Add(fmt.Sprintf("%s%.8x.json", preloadFolder(c.Profile.Arch), sha256.Sum256([]byte(full))), record, []cache.Blob{archive})
	}
	return nil
}

// AddFolderImages is AddPreloads for the images of the cluster's folder addons. It names all that the bundle will lack:
// each image that cannot be had, and the folders themselves, which are the user's own files.
func (c *Cluster) AddFolderImages(ctx context.Context, contents *bundle.Contents) error {
	for _, name := range c.Profile.EnabledAddons() {
		addon := addons.Addon{Name: name}
		if !addon.IsFolder() {
			continue
		}
		wanted, err := addon.FolderImages()
		if err != nil {
			return err
		}
		for _, image := range wanted {
			message := msg.New("Adding {image}, for the addon {name}", "image", image, "name", name)
			err := c.Env.Report.Step("preload", message, func() error { return c.AddPreloads(ctx, []string{image}, contents) })
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err != nil {
				c.Env.Report.Warn(reason.AddonNotCached.New("The bundle lacks {image}, which the addon {name} uses",
					"image", image, "name", name).
					Because(err).WithFix("Build or pull the image with Docker or Podman, and save the bundle again."))
			}
		}
		c.Env.Report.Warn(reason.AddonNotCached.New("The manifests of the addon {name} are not in the bundle", "name", name).
			WithFix("Copy the folder to the other computer, and name it there in --addons."))
	}
	return nil
}

// preloads returns the archive of each image that bundles have brought.
func (c *Cluster) preloads(store *cache.Cache) (cache.Set, error) {
	records, err := fs.Glob(os.DirFS(store.Dir), preloadFolder(c.Profile.Arch)+"*.json")
	all := cache.Set{}
	for _, record := range records {
		archives, _ := cache.ReadRecord[cache.Set](store, record)
		maps.Copy(all, archives)
	}
	return all, err
}

// LoadPreloads gives new nodes the images that bundles have brought.
func (c *Cluster) LoadPreloads(ctx context.Context, nodes images.Nodes) error {
	archives, err := c.preloads(nodes.Store)
	if err != nil {
		return err
	}
	for _, name := range archives.Names() {
		if err := c.Env.Report.Step("preload", msg.New("Loading {image} from a bundle", "image", name), func() error {
			_, err := nodes.Load(ctx, images.FromPath(nodes.Store.Path(archives[name])), name)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
