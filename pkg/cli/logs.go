package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"devk/pkg/internal/live"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/report/redact"
	"devk/pkg/internal/sys/files"
)

func (a *app) logsCommand() *cobra.Command {
	var node, file string
	var lines uint16
	var follow bool
	cmd := a.command("logs", "Print the logs of the last start, the node and Kubernetes", func(cmd *cobra.Command, _ []string) error {
		if follow && file != "" {
			return reason.Usage.New("--follow and --file cannot be used together")
		}
		cluster, err := a.cluster()
		if err != nil {
			return err
		}
		if follow {
			a.reporting = true
			return ops.FollowLogs(cmd.Context(), cluster, node, int(lines), a.stdout)
		}
		return a.writeLogs(cmd.Context(), cluster, node, int(lines), file)
	})
	cmd.Flags().Uint16VarP(&lines, "length", "n", 60, a.text("Lines to show of each log"))
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, a.text("Keep printing the node's journal as it grows"))
	cmd.Flags().StringVar(&file, "file", "", a.text("Write to this file, to attach to a bug report"))
	a.nodeFlag(cmd, &node, "")
	return cmd
}

// writeLogs removes secrets from a node's logs, and writes them to a file or, with none, to standard output.
func (a *app) writeLogs(ctx context.Context, cluster *live.Cluster, node string, lines int, file string) error {
	var logs strings.Builder
	if err := ops.Logs(ctx, cluster, node, lines, &logs); err != nil {
		return err
	}
	text := redact.Secrets(logs.String())
	if file == "" {
		return a.print(text)
	}
	return files.Write(file, []byte(text), 0o600)
}
