package apply

import (
	"context"
	"slices"

	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/addons"
	"devk/pkg/internal/workload/images"
)

func (r *Run) imageStores(members []*member) images.Nodes {
	nodes := images.Nodes{Arch: r.Profile.Arch, Store: r.Env.Cache(r.trusted)}
	for _, m := range members {
		nodes.Runners = append(nodes.Runners, m.runner)
	}
	return nodes
}

// supplyImages gives new nodes what bundles have brought, and the images of addons that run already.
func (r *Run) supplyImages(ctx context.Context) error {
	var wanted []ociimage.Image
	for _, name := range r.Profile.EnabledAddons() {
		if addon, known := addons.Lookup(name); known && !r.Baked(name) {
			cached, _ := r.CachedAddon(addon)
			wanted = append(wanted, cached...)
		}
	}
	for batch := range slices.Chunk(r.where(func(m *member) bool { return m.Stays() && (m.Fresh || !m.Joined) }), parallel.Limit) {
		nodes := r.imageStores(batch)
		if err := r.LoadPreloads(ctx, nodes); err != nil {
			return err
		}
		if r.Profile.Bootstrapped && len(wanted) > 0 {
			if _, err := nodes.Load(ctx, images.FromCache(wanted...), ""); err != nil {
				return err
			}
		}
		for _, m := range batch {
			m.Fresh = false
		}
	}
	return nil
}

func (r *Run) addonInstaller(agreed []string) addons.Installer {
	installer := r.installer
	installer.Allow = live.Consent{All: r.goal.DeleteData, Listed: agreed}.CheckObjects
	return installer
}

func (r *Run) installAddon(ctx context.Context, action plan.InstallAddon) error {
	addon, known := addons.Lookup(action.Name)
	// An addon that is not in the cache has had its warning.
	cached, complete := r.CachedAddon(addon)
	if !known || !complete {
		return nil
	}
	installer := r.addonInstaller(action.Destroys)
	if action.OnlyIfMissing {
		if installed, err := installer.Installed(ctx, addon); err != nil {
			return live.AddonFailure(addon, err)
		} else if installed {
			return live.AddonFailure(addon, installer.Await(ctx, addon))
		}
	}
	install := func() error {
		// Nodes from before this command may have been born without the images.
		return installer.Install(ctx, addon, cached, r.Baked(addon.Name) && r.pristine, action.Named)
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
	installed, err := installer.Installed(ctx, addon)
	if installed {
		err = installer.Uninstall(ctx, addon)
	}
	return reason.AddonFailed.Wrap(err, "Could not remove {name}", "name", addon.Name)
}
