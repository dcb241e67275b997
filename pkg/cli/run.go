package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devk/pkg/internal/compat/clusterfile"
	"devk/pkg/internal/kube/kubeconfig"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
)

// cleanUpTimeout bounds what is done after the command, when a signal no longer stops devk.
const cleanUpTimeout = 3 * time.Minute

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
		if !cmd.Flags().Changed("profile") {
			a.profile = "run-" + strings.ToLower(rand.Text()[:8])
		}
		if _, err := a.cluster(); err == nil {
			return reason.NameTaken.New("The cluster {name} exists, and run would delete it", "name", a.profile)
		} else if !reason.NotFound.Is(err) {
			return err
		}
		return a.runAgainstCluster(cmd.Context(), &flags, args, aftermath)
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

func (a *app) runAgainstCluster(ctx context.Context, flags *startFlags, args []string, aftermath aftermath) error {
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

	failure := a.start(ctx, given.Cluster, flags)
	if failure == nil {
		failure = a.runAttached(ctx, args, []string{"KUBECONFIG=" + a.env.Kubeconfigs[0], "DEVK_PROFILE=" + a.profile})
	}

	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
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
