package cli

import (
	"github.com/spf13/cobra"

	"devk/pkg/internal/lifecycle"
	"devk/pkg/internal/profile"
)

func (a *app) upgradeCommand() *cobra.Command {
	request := lifecycle.StartRequest{Upgrade: lifecycle.Upgrade{Asked: true}}
	var version string
	cmd := a.command("upgrade", "Upgrade Kubernetes in place, one node after another", func(cmd *cobra.Command, _ []string) error {
		if version != "" || request.Upgrade.FromDir == "" {
			request.Values = profile.Values{"kubernetes-version": {version}}
		}
		return a.adjust(cmd, request)
	})
	cmd.Flags().StringVar(&version, "kubernetes-version", "", a.text("Version to go to (default stable, or with --from-dir the one that runs)"))
	cmd.Flags().StringVarP(&request.Upgrade.Node, "node", "n", "", a.text("Upgrade this node only"))
	_ = cmd.RegisterFlagCompletionFunc("node", a.completeNodes)
	cmd.Flags().StringVar(&request.Upgrade.FromDir, "from-dir", "", a.text("Folder of locally built programs, such as kubelet or kube-apiserver, to run in place of the release's"))
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, a.text("Check the flags and the host, and change nothing"))
	a.timeoutFlag(cmd, &request)
	return a.withEvents(cmd)
}
