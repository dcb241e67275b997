package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"devk/pkg/internal/live"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/report/suggest"
	"devk/pkg/internal/state"
)

func rootCommand(a *app) *cobra.Command {
	root := a.group("devk", "devk gives you a real Kubernetes cluster, fast",
		slices.Concat(clusterCommands(a), workCommands(a), engineEnvCommands(a), backgroundCommands(a))...)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	setHelp(a, root)
	addMinikubeFlags(root)

	flags := root.PersistentFlags()
	flags.StringVarP(&a.profile, "profile", "p", state.DefaultName, a.text("Name of the cluster"))
	logging := addLogFlags(a, flags)
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		// Other names for the same flags.
		if ours, ok := map[string]string{
			"vm-driver": "driver", "verbose": "alsologtostderr", "logtostderr": "alsologtostderr", "apiserver-name": "apiserver-names",
		}[name]; ok {
			name = ours
		}
		return pflag.NormalizedName(name)
	})
	root.SetFlagErrorFunc(explainFlagError)
	_ = root.RegisterFlagCompletionFunc("profile", a.completeProfiles)

	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		a.profileNamed = cmd.Flags().Changed("profile")
		ignored, err := judgeMinikubeFlags(cmd.Flags())
		if err != nil {
			return err
		}
		layers, err := applyEnvironment(cmd.Flags())
		if err != nil {
			return err
		}
		if a.output == formatJSON && cmd.Annotations[streamsEvents] != "" {
			a.display = newJSONDisplay(a.stdout)
		}
		if err := a.openEnv(logging); err != nil {
			return err
		}
		if err := applyDefaults(a, layers); err != nil {
			return err
		}
		reportIgnored(a.env.Report, ignored)
		reviveAgent(a, cmd)
		return nil
	}
	return root
}

// openEnv ends the reading of the command line.
func (a *app) openEnv(logging *logFlags) (err error) {
	if err := leaveEngineSockets(); err != nil {
		return err
	}
	if a.env, err = live.NewEnv(a.drivers, a.getenv, a.report, a.newLog(logging)); err != nil {
		return err
	}
	if a.env.LaunchAgent, a.parsed = a.launchAgent, true; a.canAsk() {
		a.env.Confirm = a.confirm
	}
	return nil
}

// clusterCommands look after clusters themselves.
func clusterCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		startCommand(a), stopCommand(a), deleteCommand(a), statusCommand(a), ipCommand(a), pauseCommand(a), unpauseCommand(a),
		kubectlCommand(a), sshCommand(a), sshKeyCommand(a), sshHostCommand(a), logsCommand(a), profileCommand(a),
		nodeCommand(a), upgradeCommand(a), snapshotCommand(a), resetCommand(a), dashboardCommand(a),
		kubeconfigCommand(a), updateContextCommand(a), runCommand(a), poolCommand(a),
		bundleCommand(a), doctorCommand(a), explainCommand(a), versionCommand(a), updateCheckCommand(a), autostartCommand(a),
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
	invalid := reason.Usage.New("The command line is not valid").Because(err).
		WithFix("Run: {command}", "command", cmd.CommandPath()+" --help")
	if name, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		if near := suggest.Nearest(name, names); len(near) > 0 {
			return invalid.WithFix("Did you mean: {suggestion}", "suggestion", "--"+near[0])
		}
	}
	return invalid
}

func (a *app) completeProfiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	names, _ := a.env.Profiles.Names()
	return names, cobra.ShellCompDirectiveNoFileComp
}

// workCommands are for working with a cluster that runs.
func workCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		imageCommand(a), addonsCommand(a), serviceCommand(a), tunnelCommand(a), cpCommand(a), mountCommand(a),
		configCommand(a), cacheCommand(a),
	}
}
