package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"devk/pkg/internal/ops"
)

func (a *app) stopCommand() *cobra.Command {
	var all, keepContext bool
	cmd := a.command("stop", "Stop a cluster and keep its data", func(cmd *cobra.Command, _ []string) error {
		return a.forProfiles(all, func(name string) error { return ops.Stop(cmd.Context(), a.env, name, keepContext) })
	})
	cmd.Flags().BoolVar(&all, "all", false, a.text("Act on every profile"))
	cmd.Flags().BoolVar(&keepContext, "keep-context-active", false, a.text("Leave kubectl's current context as it is"))
	return a.withEvents(cmd)
}

// forProfiles acts on the named profile or on all. One that fails does not hold the rest back.
func (a *app) forProfiles(all bool, act func(name string) error) error {
	if !all {
		return act(a.profile)
	}
	names, err := a.env.Profiles.Names()
	for _, name := range names {
		err = errors.Join(err, act(name))
	}
	return err
}
