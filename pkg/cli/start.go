package cli

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devk/pkg/internal/addons"
	"devk/pkg/internal/clusterfile"
	"devk/pkg/internal/drivers"
	"devk/pkg/internal/lifecycle"
	"devk/pkg/internal/preferences"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/ready"
	"devk/pkg/internal/reason"
)

// startFlags are those that describe a cluster and how to wait for it.
type startFlags struct {
	settings map[string]*settingValues
	wait     settingValues
	trace    string
	config   string
	request  lifecycle.StartRequest
}

func (a *app) startCommand() *cobra.Command {
	var flags startFlags
	cmd := a.command("start", "Create or start a cluster, and wait until it is usable", func(cmd *cobra.Command, _ []string) error {
		request, name, err := flags.build()
		if err != nil {
			return err
		}
		if name != "" && !cmd.Flags().Changed("profile") {
			a.profile = name
		}
		return a.start(cmd.Context(), request, flags.trace)
	})
	cmd.Long = a.text("Creates the cluster, or brings an existing one in line with the flags. Flags that are left out keep their saved values. Every flag can also be set as DEVK_FLAG_NAME.")
	a.addStartFlags(cmd, &flags)
	cmd.Flags().BoolVar(&flags.request.DryRun, "dry-run", false, a.text("Check the flags and the host, and change nothing"))
	cmd.Flags().BoolVar(&flags.request.DownloadOnly, "download-only", false, a.text("Only fill the cache, so that a later start needs no network"))
	a.deleteDataFlag(cmd, &flags.request.DeleteData)
	cmd.Flags().BoolVar(&flags.request.KeepContext, "keep-context", false, a.text("Leave kubectl's current context as it is"))
	return a.withEvents(cmd)
}

func (a *app) addStartFlags(cmd *cobra.Command, flags *startFlags) {
	flags.settings = map[string]*settingValues{}
	add := func(name, short, help string) {
		flags.settings[name] = new(settingValues)
		cmd.Flags().VarP(flags.settings[name], name, short, help)
	}
	add("driver", "d", a.text("One of {drivers} (default: the first that is healthy)", "drivers", strings.Join(drivers.Names(), ", ")))
	_ = cmd.RegisterFlagCompletionFunc("driver", cobra.FixedCompletions(drivers.Names(), cobra.ShellCompDirectiveNoFileComp))
	for _, setting := range profile.Settings() {
		add(setting.Name, setting.Short, a.text(setting.Help))
	}
	for _, option := range drivers.Options() {
		add(option.Name, "", a.text(option.Help))
		cmd.Flags().Lookup(option.Name).DefValue = option.Default
	}
	for _, name := range []string{"install-addons", "ha", "network-policy"} {
		cmd.Flags().Lookup(name).NoOptDefVal = "true"
	}
	cmd.Flags().StringVar(&flags.config, "config", "", a.text("Cluster file to converge on. Flags count for more than it"))
	_ = cmd.RegisterFlagCompletionFunc("addons", cobra.FixedCompletions(addons.Names(), cobra.ShellCompDirectiveDefault))
	ignoreFlag(cmd, "mount", "")
	cmd.Flags().Var(&flags.wait, "wait", a.text("What to wait for: all, none, or some of apiserver, kubelet, node_ready, default_sa, system_pods and apps_running (default: all but the last)"))
	a.timeoutFlag(cmd, &flags.request)
	cmd.Flags().BoolVar(&flags.request.Force, "force", false, a.text("Go on even if a node's SSH port does not answer, and remove nodes without draining them"))
	cmd.Flags().StringVar(&flags.trace, "trace", "", a.text("Write the timing of each step to this file, in the Chrome trace format"))
}

func (a *app) timeoutFlag(cmd *cobra.Command, request *lifecycle.StartRequest) {
	cmd.Flags().DurationVar(&request.WaitTimeout, "wait-timeout", 0, a.text("How long to wait for Kubernetes (default 6m)"))
}

// build also returns the name that the cluster file gives, if any.
func (f *startFlags) build() (request lifecycle.StartRequest, name string, err error) {
	request = f.request
	request.Values = profile.Values{}
	if f.config != "" {
		file, err := clusterfile.Read(f.config)
		if err != nil {
			return request, "", err
		}
		maps.Copy(request.Values, file.Values)
		if name = file.Name; len(file.Nodes) > 0 {
			request.Nodes = func(*profile.Profile) ([]profile.NodeSpec, error) { return file.Nodes, nil }
		}
	}
	for name, values := range f.settings {
		if len(*values) > 0 {
			request.Values.Override(profile.Values{name: *values})
		}
	}
	request.Wait, err = ready.Parse(f.wait)
	return request, name, err
}

func (a *app) start(ctx context.Context, request lifecycle.StartRequest, traceFile string) error {
	began := time.Now()
	saved, err := preferences.Load(a.env.Profiles.Home)
	if err != nil {
		return err
	}
	request.Defaults = saved.Values()
	cluster, err := a.env.Start(ctx, a.profile, request)
	if traceFile != "" {
		if err := writeTrace(traceFile, began, a.timed); err != nil {
			a.env.Report.Warn(reason.Of(err))
		}
	}
	if cluster != nil && !request.DryRun && !request.DownloadOnly {
		a.env.Log.Info("start ended", "error", err)
		if err := cluster.SaveStartLog(a.log.Bytes()); err != nil {
			a.env.Report.Warn(reason.Of(err))
		}
	}
	if err != nil {
		return err
	}

	switch p := cluster.Profile; {
	case request.DryRun:
		a.env.Report.Info("The flags and the host are fine. Nothing was changed.")
	case request.DownloadOnly:
		a.env.Report.Info("Kubernetes {version} is in the cache", "version", p.Kubernetes.Version)
	default:
		if p.Addons[addons.Registry] {
			if err := a.exposeRegistry(ctx, cluster); err != nil {
				a.env.Report.Warn(reason.Of(err))
			}
		}
		a.env.Report.Info("Done in {time}: the cluster {name} is at {ip}, with the kubectl context {name}",
			"time", seconds(time.Since(began)), "name", p.Name, "ip", p.Nodes[0].IP.String())
	}
	return nil
}
