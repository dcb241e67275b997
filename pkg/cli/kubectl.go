package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

func (a *app) kubectlCommand() *cobra.Command {
	cmd := a.command("kubectl -- [ARGUMENT...]", "Run the kubectl that matches the cluster's version", func(cmd *cobra.Command, args []string) error {
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		kit, err := cluster.Kit(cmd.Context())
		if err != nil {
			return err
		}
		kubectl, err := kit.Kubectl()
		if err != nil {
			return err
		}
		var env []string
		if host, _, err := net.SplitHostPort(cluster.Profile.APIAddress); err == nil && a.env.Proxy.Active() {
			env = []string{"NO_PROXY=" + a.env.Proxy.NoProxyWith(host)}
		}
		return a.runAttached(cmd.Context(), append([]string{kubectl}, withContext(args, a.profile)...), env)
	})
	cmd.Args = cobra.ArbitraryArgs
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// withContext adds --context unless the user chose one. It goes after the
// command's name, where plug-ins need it, and before any command for a pod.
func withContext(args []string, name string) []string {
	end := len(args)
	if i := slices.Index(args, "--"); i >= 0 {
		end = i
	}
	chosen := slices.ContainsFunc(args[:end], func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return flag == "--context" || flag == "--kubeconfig"
	})
	if chosen || end == 0 || strings.HasPrefix(args[0], "__complete") {
		return args
	}
	return slices.Insert(slices.Clone(args), end, "--context="+name)
}

// runAttached runs a program on devk's own input and output, and passes on its exit status.
func (a *app) runAttached(ctx context.Context, args, env []string) error {
	const signalled = 128
	process := exec.CommandContext(ctx, args[0], args[1:]...)
	process.Stdin, process.Stdout, process.Stderr, process.Env = a.stdin, a.stdout, a.stderr, append(os.Environ(), env...)
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.WaitDelay = 10 * time.Second
	err := process.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return exitWith(signalled + int(status.Signal()))
		}
		return exitWith(exit.ExitCode())
	}
	return err
}
