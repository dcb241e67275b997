package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devk/pkg/internal/lifecycle"
	"devk/pkg/internal/msg"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/suggest"
)

func (a *app) rootCommand() *cobra.Command {
	root := a.group("devk", "devk gives you a real Kubernetes cluster, fast", slices.Concat(a.clusterCommands(), a.workCommands())...)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	flags := root.PersistentFlags()
	flags.StringVarP(&a.profile, "profile", "p", profile.DefaultName, a.text("Name of the cluster"))
	verbose := flags.Bool("verbose", false, a.text("Print the debug log too"))
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		// minikube's names for the same flags.
		if ours, ok := map[string]string{"vm-driver": "driver", "alsologtostderr": "verbose"}[name]; ok {
			name = ours
		}
		return pflag.NormalizedName(name)
	})
	root.SetFlagErrorFunc(explainFlagError)
	_ = root.RegisterFlagCompletionFunc("profile", a.completeProfiles)

	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := a.applyEnvironment(cmd.Flags()); err != nil {
			return err
		}
		if a.output == formatJSON && cmd.Annotations[streamsEvents] != "" {
			a.display = newJSONDisplay(a.stdout)
		}
		if a.env, err = lifecycle.NewEnv(a.getenv, a.report, a.newLog(*verbose)); err != nil {
			return err
		}
		a.env.Keeper = detachedKeeper{}
		if a.canAsk() {
			a.env.Confirm = a.confirm
		}
		a.parsed = true
		return a.applyPreferences(cmd)
	}
	return root
}

// clusterCommands look after clusters themselves.
func (a *app) clusterCommands() []*cobra.Command {
	return []*cobra.Command{
		a.startCommand(), a.stopCommand(), a.deleteCommand(), a.statusCommand(), a.ipCommand(), a.pauseCommand(), a.unpauseCommand(),
		a.kubectlCommand(), a.sshCommand(), a.sshKeyCommand(), a.sshHostCommand(), a.logsCommand(), a.profileCommand(),
		a.nodeCommand(), a.upgradeCommand(), a.snapshotCommand(), a.resetCommand(),
		a.updateContextCommand(), a.runCommand(), a.bundleCommand(), a.doctorCommand(), a.explainCommand(), a.versionCommand(),
	}
}

// command makes a command that takes no arguments unless its Args is changed.
func (a *app) command(use string, short msg.Template, run func(cmd *cobra.Command, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: a.text(short), Args: noArguments, RunE: run, ValidArgsFunction: cobra.NoFileCompletions}
}

// group makes a command that only holds others.
func (a *app) group(use string, short msg.Template, members ...*cobra.Command) *cobra.Command {
	group := a.command(use, short, func(cmd *cobra.Command, _ []string) error { return cmd.Help() })
	group.AddCommand(members...)
	return group
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	unexpected := reason.Usage.New("\"{command}\" does not take \"{argument}\"", "command", cmd.CommandPath(), "argument", args[0])
	var names []string
	for _, member := range cmd.Commands() {
		names = append(names, member.Name())
	}
	if near := suggest.Nearest(args[0], names); len(near) > 0 {
		return unexpected.WithFix("Did you mean: {suggestion}", "suggestion", cmd.CommandPath()+" "+near[0])
	}
	return unexpected.WithFix("Run: {command}", "command", cmd.CommandPath()+" --help")
}

func explainFlagError(cmd *cobra.Command, err error) error {
	invalid := reason.Usage.New("The command line is not valid").Because(err).WithFix("Run: {command}", "command", cmd.CommandPath()+" --help")
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if near := suggest.Nearest(name, names); len(near) > 0 {
			return invalid.WithFix("Did you mean: {suggestion}", "suggestion", "--"+near[0])
		}
	}
	return invalid
}

// applyEnvironment gives each flag that was left out the value of DEVK_FLAG_NAME.
func (a *app) applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "DEVK_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := a.getenv(variable); value != "" && !flag.Changed && err == nil {
			err = reason.Usage.Wrap(flags.Set(flag.Name, value), "{variable} is not valid", "variable", variable)
		}
	})
	return err
}

func (a *app) completeProfiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	names, _ := a.env.Profiles.Names()
	return names, cobra.ShellCompDirectiveNoFileComp
}
