package cli

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/network/hostnet"
	"devk/pkg/internal/report/reason"
)

const forwardRegistry = "forward-registry"

// forwardRegistryCommand is what exposeRegistry leaves running.
func (a *app) forwardRegistryCommand() *cobra.Command {
	return &cobra.Command{Use: forwardRegistry, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		return cluster.ForwardRegistry(cmd.Context())
	}}
}

// exposeRegistry makes sure that the registry addon can be reached from this computer, and says where.
func (a *app) exposeRegistry(ctx context.Context, cluster *live.Cluster) error {
	if cluster.RegistryNeedsForwarding(ctx) {
		if err := cluster.CheckRegistryPort(ctx); err != nil {
			return err
		}
		if err := a.spawnForwarder(ctx, cluster); err != nil {
			return reason.AddonFailed.Wrap(err, "The addon {name} does not work", "name", "registry")
		}
	}
	a.env.Report.Info("The registry is at {address}, for this computer and for the nodes", "address", "localhost:"+strconv.Itoa(int(cluster.Profile.RegistryPort)))
	return nil
}

func (a *app) spawnForwarder(ctx context.Context, cluster *live.Cluster) error {
	forwarder, err := detached(ctx, forwardRegistry, "--profile="+a.profile)
	if err != nil {
		return err
	}
	if err := forwarder.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return kube.Retry(ctx, func() error { return hostnet.Knock(ctx, cluster.RegistryAddress().String()) })
}
