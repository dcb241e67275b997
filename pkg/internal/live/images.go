package live

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"devk/pkg/config"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/extras"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/images"
)

// Store opens the cache, trusting what the cluster trusts.
func (c *Cluster) Store() (*cache.Cache, error) {
	trusted, err := c.Env.TrustedCAs(c.Profile.Spec)
	return c.Env.Cache(trusted), err
}

// Supply is where the cluster's addons and tools come from.
func (c *Cluster) Supply(store *cache.Cache) extras.Supply {
	return extras.Supply{Store: store, Arch: c.Profile.Arch, Source: kit.Source(c.Profile.Kit), Mirror: c.Profile.Kubernetes.ImageRepository, HubMirrors: c.Profile.MirrorsOf(config.DockerHub)}
}

// ImageLedger opens the record of what image commands have done.
func (c *Cluster) ImageLedger() images.Ledger {
	return images.Ledger{Path: filepath.Join(c.Dir(), "images.json")}
}

// ImageUpkeep lets the cluster's old builds be freed.
func (c *Cluster) ImageUpkeep() *images.Upkeep {
	return &images.Upkeep{LockPath: filepath.Join(c.Dir(), "layers.lock"), Asked: func() ([]string, error) {
		names, err := c.ImageLedger().Names()
		if err != nil {
			return nil, err
		}
		preloads, err := c.preloads(c.Env.Cache(""))
		return append(names, preloads.Names()...), err
	}}
}

// tidyImages frees old builds now and then until ctx ends, since their last pods go some time after the load that replaced them.
func (c *Cluster) tidyImages(ctx context.Context) {
	for tick := time.Tick(2 * time.Minute); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		now, err := c.Env.Open(c.Profile.Name)
		if err == nil {
			// A node that is frozen never answers, and a load must not wait for it for long.
			limited, cancel := context.WithTimeout(ctx, 30*time.Second)
			err = now.WithImages(limited, func(nodes images.Nodes) error {
				nodes.Tidy(limited)
				return nil
			})
			cancel()
		}
		if err != nil {
			c.Env.Log.Debug("could not look for old builds", "error", err)
		}
	}
}

// WithImages runs work on the image stores of the nodes that run. The others catch up when they start.
func (c *Cluster) WithImages(ctx context.Context, work func(images.Nodes) error) error {
	return c.WithImagesOf(ctx, nil, work)
}

// WithImagesOf is WithImages for the named nodes, if there are any. All of them must run, and no other node catches up.
func (c *Cluster) WithImagesOf(ctx context.Context, names []string, work func(images.Nodes) error) error {
	store, err := c.Store()
	if err != nil {
		return err
	}
	nodes, whole := images.Nodes{Arch: c.Profile.Arch, Store: store, Upkeep: c.ImageUpkeep()}, len(names) == 0
	var present []string
	if whole {
		names = c.Profile.NodeNames()
		nodes.Changed = func(changed ...string) error {
			return errors.Join(c.ImageLedger().Note(ctx, present, changed), c.noteSightings(ctx, changed))
		}
	}
	var absence error
	for _, name := range names {
		machine, _, err := c.Running(ctx, name)
		if whole && (reason.NotRunning.Is(err) || reason.NotFound.Is(err)) {
			absence = cmp.Or(absence, err)
			continue
		} else if err != nil {
			return err
		}
		runner, err := c.Driver.Connect(ctx, machine)
		if err != nil {
			return err
		}
		defer runner.Close()
		nodes.Runners, present = append(nodes.Runners, runner), append(present, name)
	}
	if len(present) == 0 {
		return absence
	}
	return work(nodes)
}
