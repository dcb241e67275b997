package apply

import (
	"context"
	"slices"

	"devk/pkg/internal/kube"
	"devk/pkg/internal/live"
	"devk/pkg/internal/plan"
	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/workload/addons"
)

// installAddon brings an addon's objects up to date.
type installAddon struct {
	installer addons.Installer
	addons    live.Addons
	// baked names the addons whose images are in the kit that new nodes were made from.
	baked      []string
	deleteData bool
	// waits is false if the user has asked not to wait for anything.
	waits  bool
	report event.Reporter
}

func (a installAddon) run(ctx context.Context, action plan.InstallAddon) error {
	addon, known := addons.Lookup(action.Name)
	cached, complete := a.addons.Cached(addon)
	// An optional addon that is not in the cache has had its warning.
	if !known || !complete && action.Optional {
		return nil
	}
	if !complete {
		var err error
		if cached, err = a.addons.Fetch(ctx, addon); err != nil {
			return live.AddonFailure(addon, err)
		}
	}
	installer := withConsent(a.installer, a.deleteData, action.Destroys)
	if action.OnlyIfMissing {
		switch begun, finished, err := installer.Installed(ctx, addon); {
		case finished:
			return live.AddonFailure(addon, installer.Await(ctx, addon))
		case begun || err != nil:
			// The record of an unfinished install may list workloads that do not exist, so nothing is awaited.
			return live.AddonFailure(addon, err)
		}
	}
	loaded := action.NewNodes && slices.Contains(a.baked, addon.Name)
	insist := action.Named || action.Refresh
	install := func() error {
		return kube.OutlastRestart(ctx, func() error { return installer.Install(ctx, addon, cached, loaded, insist) })
	}
	installAndAwait := func() error {
		if err := install(); err != nil {
			return err
		}
		return installer.Await(ctx, addon)
	}
	if action.Refresh {
		return live.AddonFailure(addon, a.report.Span("addon "+addon.Name, installAndAwait))
	}
	if !action.Optional && a.waits {
		message := msg.New("Enabling the addon {name}", "name", addon.Name)
		return live.AddonFailure(addon, a.report.Step("addon "+addon.Name, message, installAndAwait))
	}
	err := a.report.Span("addon "+addon.Name, install)
	if action.Optional && reason.AddonKernel.Is(err) {
		a.report.Warn(reason.Of(err))
		return nil
	}
	return live.AddonFailure(addon, err)
}

// removeAddon removes an addon's objects.
type removeAddon struct {
	installer  addons.Installer
	deleteData bool
	report     event.Reporter
}

func (a removeAddon) run(ctx context.Context, action plan.RemoveAddon) error {
	addon, err := addons.Find(action.Name)
	if err != nil {
		return err
	}
	installer := withConsent(a.installer, a.deleteData, action.Destroys)
	uninstall := func() error { return installer.Uninstall(ctx, addon) }
	if action.Named {
		err = a.report.Step("addon "+addon.Name, msg.New("Disabling the addon {name}", "name", addon.Name), uninstall)
	} else {
		var installed bool
		if installed, _, err = installer.Installed(ctx, addon); installed {
			err = uninstall()
		}
	}
	return reason.AddonFailed.Wrap(err, "Could not remove {name}", "name", addon.Name)
}

// withConsent lets an installer destroy the data that the user has agreed to lose, and no other.
func withConsent(installer addons.Installer, all bool, agreed []string) addons.Installer {
	installer.Allow = live.Consent{All: all, Listed: agreed}.CheckObjects
	return installer
}
