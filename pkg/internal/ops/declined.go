package ops

import (
	"context"
	"slices"

	"devk/pkg/config"
	"devk/pkg/internal/live"
	"devk/pkg/internal/state"
)

// declineAddon saves a choice for a cluster that does not exist yet, since minikube's scripts disable addons before they start one.
// To enable an addon only takes such a choice back. It reports whether it has done either.
func declineAddon(ctx context.Context, env live.Env, name, addon string, declined bool) (bool, error) {
	record := env.Profiles.Declined(name)
	if before, err := record.Addons(); err != nil || !declined && !slices.Contains(before, addon) {
		return false, err
	}
	unlock, err := env.Profiles.Lock(ctx, name, env.Report)
	if err != nil {
		return false, err
	}
	defer unlock()
	// A start may have created the cluster while this waited.
	if _, err := env.Profiles.Load(name); err == nil {
		return false, nil
	}
	if declined {
		env.Report.Info("There is no cluster {name} yet. It will be created without the addon {addon}", "name", name, "addon", addon)
	}
	return true, record.Set(addon, declined)
}

// withoutDeclined takes the addons that were disabled ahead of time out of a new cluster, unless its start asks for them.
func withoutDeclined(env live.Env, wanted *state.Profile, given config.Cluster) error {
	declined, err := env.Profiles.Declined(wanted.Name).Addons()
	for _, addon := range declined {
		flag := given.InstallAddons
		if addon == state.NetworkPolicyAddon {
			flag = given.NetworkPolicy
		}
		if asked := slices.Contains(given.Addons, addon) || flag != nil && *flag && state.IsDefault(addon); !asked {
			wanted.SetAddon(addon, false)
		}
	}
	return err
}
