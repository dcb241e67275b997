package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"devk/pkg/internal/files"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/redact"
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
			return cluster.FollowLogs(cmd.Context(), node, int(lines), a.stdout)
		}
		var logs strings.Builder
		if err := cluster.Logs(cmd.Context(), node, int(lines), &logs); err != nil {
			return err
		}
		if file != "" {
			return files.Write(file, []byte(redact.Secrets(logs.String())), 0o600)
		}
		return a.print(redact.Secrets(logs.String()))
	})
	cmd.Flags().Uint16VarP(&lines, "length", "n", 60, a.text("Lines to show of each log"))
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, a.text("Keep printing the node's journal as it grows"))
	cmd.Flags().StringVar(&file, "file", "", a.text("Write to this file, to attach to a bug report"))
	a.nodeFlag(cmd, &node, "")
	return cmd
}
