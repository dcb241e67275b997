package cli

import (
	"github.com/spf13/cobra"
)

// workCommands are for working with a cluster that runs.
func (a *app) workCommands() []*cobra.Command { return nil }

// applyPreferences fills in what neither a flag nor the environment has set.
func (a *app) applyPreferences(*cobra.Command) error { return nil }
