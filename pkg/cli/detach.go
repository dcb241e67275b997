package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"devk/pkg/driver"
	"devk/pkg/internal/sys/hostcmd"
)

const relayProxy = "relay-proxy"

// detached is devk itself, as a process that outlives this one and its terminal.
func detached(ctx context.Context, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding devk's own program: %w", err)
	}
	command := exec.CommandContext(context.WithoutCancel(ctx), self, args...)
	command.SysProcAttr = hostcmd.OwnSession()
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
