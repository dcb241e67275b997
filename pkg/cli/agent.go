package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"devk/pkg/internal/hostagent"
	"devk/pkg/internal/ops"
)

// The hidden commands of the processes that outlive a command.
const (
	supervise = "supervise"
	hostAgent = "host-agent"
	keepPool  = "keep-pool"
)

func backgroundCommands(a *app) []*cobra.Command {
	hidden := func(name string, args cobra.PositionalArgs, run func(ctx context.Context, args []string) error) *cobra.Command {
		return &cobra.Command{Use: name, Hidden: true, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			// A command's log is kept in memory, where it would grow for as long as the process lasts. The parent saves this one.
			a.env.Log = a.env.Filter.Logger(slog.New(slog.NewTextHandler(a.stderr, nil)))
			a.env.Report, a.env.Confirm = nil, nil
			return run(cmd.Context(), args)
		}}
	}
	return []*cobra.Command{
		hidden(supervise, cobra.MinimumNArgs(2), func(ctx context.Context, args []string) error {
			return hostagent.Supervise(ctx, args[0], args[1:])
		}),
		hidden(hostAgent, cobra.ExactArgs(1), func(ctx context.Context, args []string) error { return a.env.HostAgent(args[0]).Run(ctx) }),
		hidden(keepPool, cobra.ExactArgs(1), func(ctx context.Context, args []string) error { return ops.KeepPool(ctx, a.env, args[0]) }),
	}
}

// reviveAgent comes before each command that works with a running cluster. The others only report, end the cluster, or
// have nothing to do with one. start sees to the agent in its plan, and kubectl knows only later which cluster it means.
func reviveAgent(a *app, cmd *cobra.Command) {
	top := cmd
	for top.HasParent() && top.Parent().HasParent() {
		top = top.Parent()
	}
	if dryRun, _ := cmd.Flags().GetBool("dry-run"); dryRun {
		return
	}
	switch top.Name() {
	case "ip":
		// Scripts ask for the address in loops, and it does not depend on the agent.
		ops.ReviveAgent(cmd.Context(), a.env, a.profile, false)
	case "addons", "cp", "docker-env", "podman-env",
		"image", "kubeconfig", "load", "mount", "node", "pause", "reset", "service", "snapshot",
		"ssh", "ssh-host", "ssh-key", "tunnel", "unpause", "update-context", "upgrade":
		ops.ReviveAgent(cmd.Context(), a.env, a.profile, true)
	}
}

// launch starts one of the hidden commands under a parent that restarts it.
func (a *app) launch(ctx context.Context, logPath, command, subject string) error {
	// These two may have been given relative to a folder that the process does not keep.
	places := []string{"DEVK_HOME=" + a.env.Profiles.Home, "DEVK_CACHE=" + a.env.CacheDir}
	return hostagent.Detach(ctx, places, supervise, logPath, command, subject)
}

func (a *app) launchAgent(ctx context.Context, cluster string) error {
	return a.launch(ctx, a.env.HostAgent(cluster).LogPath(), hostAgent, cluster)
}

// launchKeeper leaves a process that keeps the pool, unless there is one.
func (a *app) launchKeeper(ctx context.Context, key string) error {
	if a.env.Profiles.HasKeeper(key) {
		return nil
	}
	return a.launch(ctx, a.env.Profiles.PoolLog(key), keepPool, key)
}
