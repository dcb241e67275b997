package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devk/pkg/config"
	"devk/pkg/internal/compat/clusterfile"
	"devk/pkg/internal/kube/kubeconfig"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
)

const runLogLines = 500

// aftermath is what a run that fails leaves behind.
type aftermath struct {
	logDir, logFile string
	keep            bool
}

func (a *app) runCommand() *cobra.Command {
	var flags startFlags
	var aftermath aftermath
	cmd := a.command("run [flags] -- COMMAND...", "Run a command against a throwaway cluster", func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return reason.Usage.New("There is no command to run").WithFix("Write it as in: devk run -- make e2e")
		}
		if _, err := exec.LookPath(args[0]); err != nil {
			return reason.Usage.New("{command} cannot be run", "command", args[0]).Because(err).WithFix("Check the path.")
		}
		named := cmd.Flags().Changed("profile")
		if !named {
			a.profile = ops.ThrowawayName("run")
		}
		if _, err := a.cluster(); err == nil {
			return reason.NameTaken.New("The cluster {name} exists, and run would delete it", "name", a.profile)
		} else if !reason.NotFound.Is(err) {
			return err
		}
		return a.runAgainstCluster(cmd.Context(), &flags, named, args, aftermath)
	})
	cmd.Long = a.text("Starts a new cluster, runs the command with KUBECONFIG and DEVK_PROFILE set for it, deletes the cluster, and exits as the command did.")
	cmd.Args = cobra.ArbitraryArgs
	cmd.Flags().SetInterspersed(false)
	a.addStartFlags(cmd, &flags)
	cmd.Flags().StringVar(&aftermath.logDir, "log-dir", "devk-logs", a.text("Folder for all logs, events and objects if the start or the command fails"))
	cmd.Flags().StringVar(&aftermath.logFile, "log-file", "devk-logs.txt", a.text("File for the first node's logs if the start or the command fails"))
	cmd.Flags().BoolVar(&aftermath.keep, "keep-on-failure", false, a.text("Keep the cluster if the start or the command fails"))
	return cmd
}

func (a *app) runAgainstCluster(ctx context.Context, flags *startFlags, named bool, args []string, aftermath aftermath) error {
	given, err := a.readStartFlags(flags, clusterfile.Naming{Given: a.profile})
	if err != nil {
		return err
	}
	private, err := os.MkdirTemp("", "devk-run-")
	if err != nil {
		return fmt.Errorf("making a folder for the kubeconfig: %w", err)
	}
	defer func() { _ = os.RemoveAll(private) }()
	a.env.Kubeconfigs = kubeconfig.Files{filepath.Join(private, "kubeconfig")}

	var lease *ops.Lease
	var failure error
	if !named {
		lease, failure = a.takeSpare(ctx, given.Cluster, flags)
	}
	if lease != nil {
		defer lease.Release()
	} else if failure == nil {
		failure = a.start(ctx, given.Cluster, flags)
	}
	if failure == nil {
		failure = a.runAttached(ctx, args, []string{"KUBECONFIG=" + a.env.Kubeconfigs[0], "DEVK_PROFILE=" + a.profile})
	}

	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), ops.CleanUpTimeout)
	defer cancel()
	cluster, err := a.cluster()
	if reason.NotFound.Is(err) {
		return failure
	}
	// After a signal there may be only seconds left, and deleting matters more.
	if err == nil && failure != nil && ctx.Err() == nil {
		for problem := range strings.Lines(ops.Problems(after, cluster)) {
			a.env.Report.Info("{problem}", "problem", strings.TrimSpace(problem))
		}
		a.warnOf(a.writeLogs(after, cluster, "", runLogLines, aftermath.logFile))
		a.warnOf(a.exportLogs(after, cluster, aftermath.logDir))
		if aftermath.keep {
			a.env.Report.Info("The cluster is kept. Reach it with devk update-context -p {name}, and remove it with devk delete -p {name}", "name", a.profile)
			a.warnOf(a.env.Profiles.Unmark(a.profile))
			return failure
		}
	}
	if err := ops.Delete(after, a.env, a.profile, false); failure == nil {
		return err
	} else if err != nil {
		a.env.Report.Warn(reason.Of(err))
	}
	return failure
}

// takeSpare makes a spare the profile that this command acts on, if a pool has one.
func (a *app) takeSpare(ctx context.Context, given config.Cluster, flags *startFlags) (*ops.Lease, error) {
	began := time.Now()
	lease, err := ops.TakeSpare(ctx, a.env, a.profile, given, flags.options)
	// A keeper does not outlast a restart of this computer.
	if key := ops.PoolFor(a.env, a.profile, given); key != "" {
		a.warnOf(startKeeper(ctx, key))
	}
	if lease == nil {
		return nil, err
	}
	if a.profile = lease.Name; flags.trace != "" {
		a.warnOf(writeTrace(flags.trace, began, a.timed))
	}
	a.env.Report.Info("Took the spare {name} in {time}", "name", lease.Name, "time", seconds(time.Since(began)))
	return lease, nil
}
