package live

import (
	"context"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/extras"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/workload/images"
)

// Store opens the cache, trusting what the cluster trusts.
func (c *Cluster) Store() (*cache.Cache, error) {
	trusted, err := c.Env.TrustedCAs(c.Profile.Spec)
	return c.Env.Cache(trusted), err
}

// Supply is where the cluster's addons and tools come from.
func (c *Cluster) Supply(store *cache.Cache) extras.Supply {
	return extras.Supply{Store: store, Arch: c.Profile.Arch, Source: kit.Source(c.Profile.Kit), Mirror: c.Profile.Kubernetes.ImageRepository, HubMirrors: c.Profile.RegistryMirrors}
}

// WithImages runs work on the image stores of all nodes, which must be running.
func (c *Cluster) WithImages(ctx context.Context, work func(images.Nodes) error) error {
	store, err := c.Store()
	if err != nil {
		return err
	}
	nodes := images.Nodes{Arch: c.Profile.Arch, Store: store}
	for _, node := range c.Profile.Nodes {
		machine, _, err := c.Running(ctx, node.Name)
		if err != nil {
			return err
		}
		runner, err := c.Driver.Connect(ctx, machine)
		if err != nil {
			return err
		}
		defer runner.Close()
		nodes.Runners = append(nodes.Runners, runner)
	}
	return work(nodes)
}
