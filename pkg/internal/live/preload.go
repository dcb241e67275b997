package live

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"

	"devk/pkg/internal/artifact/bundle"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/msg"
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

// LoadPreloads gives new nodes the images that bundles have brought.
func (c *Cluster) LoadPreloads(ctx context.Context, nodes images.Nodes) error {
	store := nodes.Store
	records, err := fs.Glob(os.DirFS(store.Dir), preloadFolder(c.Profile.Arch)+"*.json")
	if err != nil {
		return err
	}
	for _, record := range records {
		archives, _ := cache.ReadRecord[cache.Set](store, record)
		for name, archive := range archives {
			if err := c.Env.Report.Step("preload", msg.New("Loading {image} from a bundle", "image", name), func() error {
				_, err := nodes.Load(ctx, images.FromPath(store.Path(archive)), name)
				return err
			}); err != nil {
				return err
			}
		}
	}
	return nil
}
