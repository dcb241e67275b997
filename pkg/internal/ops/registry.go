package ops

import (
	"context"
	"strconv"
	"time"

	"devk/pkg/internal/live"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/addons"
)

// RegistryAddress returns the host and port that begin the names of images in the registry addon, once this computer reaches it there.
func RegistryAddress(ctx context.Context, env live.Env, name string) (address string, err error) {
	err = env.Locked(ctx, name, func(c *live.Cluster) error {
		if !c.Profile.Addons[addons.Registry] {
			return reason.Usage.New("The cluster {name} has no registry", "name", name).
				WithFix("Run: {command}", "command", "devk addons enable -p "+name+" registry")
		}
		if _, _, err := c.Running(ctx, ""); err != nil {
			return err
		}
		address = registryName(c)
		return exposeRegistry(ctx, c, false)
	})
	return address, err
}

func registryName(c *live.Cluster) string {
	return "localhost:" + strconv.Itoa(int(c.Profile.RegistryPort))
}

// exposeRegistry makes sure that this computer reaches the registry addon, if the cluster has that.
func exposeRegistry(ctx context.Context, c *live.Cluster, announce bool) error {
	if !c.Profile.Addons[addons.Registry] {
		return nil
	}
	if c.RegistryNeedsForwarding(ctx) {
		if err := c.CheckRegistryPort(ctx); err != nil {
			return err
		}
		knock := func(ctx context.Context) error { return hostnet.Knock(ctx, c.RegistryAddress().String()) }
		if err := c.HostAgent().Keep(ctx, time.Minute, c.RegistryJob(), knock); err != nil {
			return reason.AddonFailed.Wrap(err, "The addon {name} does not work", "name", addons.Registry)
		}
	}
	if announce {
		c.Env.Report.Info("The registry is at {address}, for this computer and for the nodes", "address", registryName(c))
	}
	return nil
}
