package apply

import (
	"context"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/addons"
)

func (r *Run) addonInstaller(agreed []string) addons.Installer {
	installer := r.installer
	installer.Allow = live.Consent{All: r.goal.DeleteData, Listed: agreed}.CheckObjects
	return installer
}

func (r *Run) installAddon(ctx context.Context, action plan.InstallAddon) error {
	addon, known := addons.Lookup(action.Name)
	cached, complete := r.CachedAddon(addon)
	// An optional addon that is not in the cache has had its warning.
	if !known || !complete && action.Optional {
		return nil
	}
	if !complete {
		var err error
		if cached, err = r.FetchAddon(ctx, addon); err != nil {
			return live.AddonFailure(addon, err)
		}
	}
	installer := r.addonInstaller(action.Destroys)
	if action.OnlyIfMissing {
		switch begun, finished, err := installer.Installed(ctx, addon); {
		case finished:
			return live.AddonFailure(addon, installer.Await(ctx, addon))
		case begun || err != nil:
			// The record of an unfinished install may list workloads that do not exist, so nothing is awaited.
			return live.AddonFailure(addon, err)
		}
	}
	install := func() error {
		// Nodes from before this command may have been born without the images.
		return kube.OutlastRestart(ctx, func() error {
			return installer.Install(ctx, addon, cached, r.Baked(addon.Name) && r.pristine, action.Named)
		})
	}
	if !action.Optional && len(r.options.Wait) > 0 {
		return r.EnableStep(ctx, installer, addon, install)
	}
	err := r.Env.Report.Span("addon "+addon.Name, install)
	if action.Optional && reason.AddonKernel.Is(err) {
		r.Env.Report.Warn(reason.Of(err))
		return nil
	}
	return live.AddonFailure(addon, err)
}

func (r *Run) removeAddon(ctx context.Context, action plan.RemoveAddon) error {
	addon, err := addons.Find(action.Name)
	if err != nil {
		return err
	}
	installer := r.addonInstaller(nil)
	installed, _, err := installer.Installed(ctx, addon)
	if installed {
		err = installer.Uninstall(ctx, addon)
	}
	return reason.AddonFailed.Wrap(err, "Could not remove {name}", "name", addon.Name)
}
