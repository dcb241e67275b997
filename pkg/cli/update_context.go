package cli

import (
	"github.com/spf13/cobra"

	"devk/pkg/internal/ops"
)

func (a *app) updateContextCommand() *cobra.Command {
	return a.withEvents(a.command("update-context", "Point the kubeconfig at where the API server is now", func(cmd *cobra.Command, _ []string) error {
		address, err := ops.UpdateContext(cmd.Context(), a.env, a.profile)
		if err == nil {
			a.env.Report.Info("The current context is {name}, and points at {address}", "name", a.profile, "address", address)
		}
		return err
	}))
}
