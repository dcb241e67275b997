package cli

import (
	"github.com/spf13/cobra"

	"devk/pkg/internal/preferences"
)

// workCommands are for working with a cluster that runs.
func (a *app) workCommands() []*cobra.Command {
	return []*cobra.Command{
		a.imageCommand(), a.addonsCommand(), a.serviceCommand(), a.tunnelCommand(), a.cpCommand(), a.mountCommand(),
		a.configCommand(), a.forwardRegistryCommand(), a.relayProxyCommand(), a.referenceCommand(),
	}
}

// applyPreferences fills in what neither a flag nor the environment has set.
func (a *app) applyPreferences(cmd *cobra.Command) error {
	if cmd.Root().PersistentFlags().Changed("profile") {
		return nil
	}
	saved, err := preferences.Load(a.env.Profiles.Home)
	if name, set := saved[preferences.Profile]; set {
		a.profile = name
	}
	return err
}
