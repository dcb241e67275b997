package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/term"

	"devk/pkg/driver"
	"devk/pkg/internal/network/openssh"
	"devk/pkg/internal/ops"
)

func sshCommand(a *app) *cobra.Command {
	var node string
	cmd := a.command("ssh [-- COMMAND...]", "Open a root shell on a node, or run a command there",
		func(cmd *cobra.Command, args []string) error {
			cluster, err := a.cluster()
			if err != nil {
				return err
			}
			command := driver.Command{
				Args: []string{"bash", "--login"}, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr,
				TTY: term.IsTerminal(int(a.stdin.Fd())) && term.IsTerminal(int(a.stdout.Fd())),
			}
			if len(args) > 0 {
				// As with ssh, the words form one line for the node's shell.
				command.Args = []string{"bash", "-c", strings.Join(args, " ")}
			}
			err = cluster.Nodes().OnNode(cmd.Context(), node, func(runner driver.Runner) error {
				return runner.Run(cmd.Context(), command)
			})
			if exit, ok := errors.AsType[*driver.ExitError](err); ok {
				return exitWith(exit.Code)
			}
			return err
		})
	cmd.Args = cobra.ArbitraryArgs
	cmd.Flags().SetInterspersed(false)
	a.nodeFlag(cmd, &node, "n")
	return cmd
}

func sshKeyCommand(a *app) *cobra.Command {
	var node string
	cmd := a.command("ssh-key", "Print the path of the key that logs in to a node", func(cmd *cobra.Command, _ []string) error {
		access, err := ops.SSHAccess(cmd.Context(), a.env, a.profile, node)
		if err != nil {
			return err
		}
		return printResult(a, access, access.KeyFile+"\n")
	})
	a.nodeFlag(cmd, &node, "n")
	return a.withOutput(cmd)
}

func sshHostCommand(a *app) *cobra.Command {
	var node string
	var appendKnown bool
	cmd := a.command("ssh-host", "Print a node's host key as a known_hosts line", func(cmd *cobra.Command, _ []string) error {
		access, err := ops.SSHAccess(cmd.Context(), a.env, a.profile, node)
		if err != nil {
			return err
		}
		line := knownhosts.Normalize(access.Address) + " " + strings.TrimSpace(access.HostKey)
		if appendKnown {
			return appendKnownHost(a, line)
		}
		return printResult(a, access, line+"\n")
	})
	cmd.Flags().BoolVar(&appendKnown, "append-known", false, a.text("Add the line to ~/.ssh/known_hosts, and do not print it"))
	a.nodeFlag(cmd, &node, "n")
	return a.withOutput(cmd)
}

func appendKnownHost(a *app, line string) error {
	home, err := os.UserHomeDir()
	if err != nil {
		return fmt.Errorf("finding the home folder: %w", err)
	}
	path, err := openssh.AppendKnownHost(home, line)
	if err == nil {
		a.env.Report.Info("The node's host key is in {path}", "path", path)
	}
	return err
}
