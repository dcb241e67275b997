package settings

import (
	"context"
	"slices"
	"strings"

	"devk/pkg/config"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/report/suggest"
	"devk/pkg/internal/state"
	"devk/pkg/internal/state/store"
)

// ProfileKey is the saved default that names the profile which commands act on. All other keys are flags of `devk start`.
const ProfileKey = "profile"

// Keys lists what can be saved as a default. Lists of paths are left out, since they depend on the current folder.
func (r Resolver) Keys() []string {
	keys := []string{ProfileKey}
	for _, setting := range r.All() {
		if setting.Type != config.PathType && setting.Type != config.MountType || setting.Shape == config.Single {
			keys = append(keys, setting.Flag)
		}
	}
	return slices.Sorted(slices.Values(keys))
}

// CheckKey refuses a key that cannot be saved.
func (r Resolver) CheckKey(key string) error {
	if slices.Contains(r.Keys(), key) {
		return nil
	}
	return r.unknown(key)
}

func (r Resolver) unknown(key string) error {
	unknown := reason.Usage.New("There is no setting \"{name}\"", "name", key)
	if near := suggest.Nearest(key, r.Keys()); len(near) > 0 {
		return unknown.WithFix("Did you mean: {suggestion}", "suggestion", strings.Join(near, ", "))
	}
	return unknown.WithFix("Choose one of: {choices}", "choices", strings.Join(r.Keys(), ", "))
}

// values leaves out the options of drivers that another program has saved.
func (r Resolver) values(saved store.Defaults) config.Values {
	values := config.Values{}
	for _, setting := range r.All() {
		if value, set := saved[setting.Flag]; set {
			values[setting.Flag] = []string{value}
		}
	}
	return values
}

// ForNewCluster returns the configuration on top of the saved defaults and the stable release.
func (r Resolver) ForNewCluster(home store.Store, given config.Cluster) (config.Cluster, error) {
	saved, err := home.Defaults()
	if err != nil {
		return given, err
	}
	defaults, err := config.Parse(r.values(saved))
	return config.Cluster{KubernetesVersion: new("stable")}.Overridden(defaults).Overridden(given), err
}

// SaveDefault saves a value, unless `devk start` would refuse it.
func (r Resolver) SaveDefault(ctx context.Context, home store.Store, key, value string) error {
	if err := r.CheckKey(key); err != nil {
		return err
	}
	return home.EditDefaults(ctx, func(saved store.Defaults) error {
		if saved[key] = value; key == ProfileKey {
			return state.CheckName(value)
		}
		return r.Check(r.values(saved))
	})
}

// ForgetDefault removes a saved value.
func (r Resolver) ForgetDefault(ctx context.Context, home store.Store, key string) error {
	return home.EditDefaults(ctx, func(saved store.Defaults) error {
		if _, set := saved[key]; !set {
			return r.CheckKey(key)
		}
		delete(saved, key)
		return nil
	})
}
