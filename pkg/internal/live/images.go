package live

import (
	"cmp"
	"context"
	"path/filepath"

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
	nodes, whole := images.Nodes{Arch: c.Profile.Arch, Store: store}, len(names) == 0
	var present []string
	if whole {
		names = c.Profile.NodeNames()
		nodes.Changed = func(changed ...string) error { return c.ImageLedger().Note(ctx, present, changed) }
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
