package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/hostcmd"
)

const (
	relayProxy      = "relay-proxy"
	serveImages     = "serve-images"
	forwardRegistry = "forward-registry"
)

// detached is devk itself, as a process that outlives this one and its terminal.
func detached(ctx context.Context, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding devk's own program: %w", err)
	}
	command := exec.CommandContext(context.WithoutCancel(ctx), self, args...)
	// Under the name of kind or kubectl, it would be that tool.
	command.Args[0], command.SysProcAttr = "devk", hostcmd.OwnSession()
	return command, nil
}

// detachedKeeper implements live.Keeper with a process for each job.
type detachedKeeper struct{}

func (k detachedKeeper) Mount(ctx context.Context, cluster, node string, mount driver.Mount) error {
	access := ":rw"
	if mount.ReadOnly {
		access = ":ro"
	}
	return k.run(ctx, "mount", "--profile="+cluster, "--node="+node, "--output=text", mount.Host+":"+mount.Node+access)
}

func (k detachedKeeper) Relay(ctx context.Context, cluster, address string) error {
	return k.run(ctx, relayProxy, "--profile="+cluster, address)
}

func (k detachedKeeper) ServeImages(ctx context.Context, cluster string) error {
	return k.run(ctx, serveImages, "--profile="+cluster)
}

func (k detachedKeeper) ForwardRegistry(ctx context.Context, cluster string) error {
	return k.run(ctx, forwardRegistry, "--profile="+cluster)
}

func (detachedKeeper) run(ctx context.Context, args ...string) error {
	command, err := detached(ctx, args...)
	if err != nil {
		return err
	}
	var complaint strings.Builder
	command.Stderr = &complaint
	err = command.Run()
	return &hostcmd.Error{Program: "devk " + args[0], Stderr: hostcmd.Tail(complaint.String()), Err: err}
}

func (a *app) relayProxyCommand() *cobra.Command {
	return &cobra.Command{Use: relayProxy, Hidden: true, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		return cluster.Relay(cmd.Context(), args[0])
	}}
}

func (a *app) serveImagesCommand() *cobra.Command {
	return &cobra.Command{Use: serveImages, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		// Nobody reads the log, which would grow for as long as the cluster runs.
		a.env.Log, a.env.Report = slog.New(slog.DiscardHandler), nil
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		return cluster.ServeImages(cmd.Context())
	}}
}

func (a *app) forwardRegistryCommand() *cobra.Command {
	return &cobra.Command{Use: forwardRegistry, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		return cluster.ForwardRegistry(cmd.Context())
	}}
}
