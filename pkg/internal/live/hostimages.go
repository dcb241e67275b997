package live

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/images"
)

func (c *Cluster) sightings() images.Sightings {
	return images.Sightings{Path: filepath.Join(c.Dir(), "host-images.json")}
}

func (c *Cluster) onHost(ctx context.Context, name string) (images.HostImage, bool) {
	return images.ForPod(ctx, images.Engines(c.Profile.Driver), c.Env.Log, name)
}

// noteSightings keeps the images that this computer has now from replacing what an image command has just put under their names.
func (c *Cluster) noteSightings(ctx context.Context, names []string) error {
	if !c.Profile.HostImages {
		return nil
	}
	return parallel.All(names, func(_ int, name string) error {
		if image, found := c.onHost(ctx, name); found {
			// A node that is stopped gets the same from the others when it starts.
			return c.sightings().Note(ctx, image, c.Profile.NodeNames()...)
		}
		return nil
	})
}

// deliver loads an image of this computer's engines into one node.
func (c *Cluster) deliver(ctx context.Context, store *cache.Cache, node, name string) (manifest images.Manifest, err error) {
	image, found := c.onHost(ctx, name)
	if !found {
		return manifest, fs.ErrNotExist
	}
	// Nodes come and go.
	now, err := c.Env.Open(c.Profile.Name)
	if err != nil {
		return manifest, err
	}
	err = now.OnNode(ctx, node, func(runner driver.Runner) error {
		nodes := images.Nodes{Runners: []driver.Runner{runner}, Arch: c.Profile.Arch, Store: store, Upkeep: c.ImageUpkeep()}
		if images.IsDigest(name) {
			// A digest that is not on record would be freed before the pod could use it.
			nodes.Changed = func(names ...string) error { return c.ImageLedger().Note(ctx, []string{node}, names) }
		}
		if _, err := nodes.Load(ctx, images.FromHost(image), name); err != nil {
			return err
		}
		if manifest, err = nodes.Manifest(ctx, name); err != nil || images.IsDigest(name) {
			return err
		}
		return c.sightings().Note(ctx, image, node)
	})
	return manifest, err
}

// withdraw takes a tag off each node that got it before this computer's image changed, and returns those nodes.
// For a digest it returns the nodes that lack it, since no pull could get that from this computer.
func (c *Cluster) withdraw(ctx context.Context, store *cache.Cache, name string) ([]string, error) {
	image, found := c.onHost(ctx, name)
	if !found {
		return nil, nil
	}
	now, err := c.Env.Open(c.Profile.Name)
	if err != nil {
		return nil, err
	}
	behind := c.sightings().Behind(image, now.Profile.NodeNames())
	needy := make([]string, len(behind))
	err = parallel.All(behind, func(i int, node string) error {
		err := now.OnNode(ctx, node, func(runner driver.Runner) error {
			switch had, err := (images.Nodes{Runners: []driver.Runner{runner}, Store: store}).Withdraw(ctx, name); {
			case err != nil:
				return err
			case had != images.IsDigest(name):
				needy[i] = node
			}
			return nil
		})
		if reason.NotRunning.Is(err) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(needy, func(node string) bool { return node == "" }), err
}
