// Package preferences keeps what `devk config set` was told.
package preferences

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"devk/pkg/internal/drivers"
	"devk/pkg/internal/files"
	"devk/pkg/internal/profile"
	"devk/pkg/internal/reason"
	"devk/pkg/internal/suggest"
)

// Profile is the key of the profile that commands act on. All others are flags of `devk start`.
const Profile = "profile"

// Preferences are values as they were typed, by key.
type Preferences map[string]string

// Keys lists what can be set. Paths are left out, since they depend on the current folder.
func Keys() []string {
	keys := []string{Profile, "driver"}
	for _, setting := range profile.Settings() {
		if setting.Name != "ca-cert" && setting.Name != "mount-string" {
			keys = append(keys, setting.Name)
		}
	}
	for _, option := range drivers.Options() {
		keys = append(keys, option.Name)
	}
	return slices.Sorted(slices.Values(keys))
}

// CheckKey refuses a key that cannot be set.
func CheckKey(key string) error {
	if slices.Contains(Keys(), key) {
		return nil
	}
	unknown := reason.Usage.New("There is no setting \"{name}\"", "name", key)
	if near := suggest.Nearest(key, Keys()); len(near) > 0 {
		return unknown.WithFix("Did you mean: {suggestion}", "suggestion", strings.Join(near, ", "))
	}
	return unknown.WithFix("Choose one of: {choices}", "choices", strings.Join(Keys(), ", "))
}

func path(home string) string { return filepath.Join(home, "config.json") }

// Load reads the preferences of a DEVK_HOME.
func Load(home string) (Preferences, error) {
	saved, err := files.ReadJSON[Preferences](path(home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, reason.Preferences.New("{path} is damaged", "path", path(home)).Because(err)
	}
	if saved == nil {
		saved = Preferences{}
	}
	return saved, nil
}

// Set saves a value, unless `devk start` would refuse it.
func Set(ctx context.Context, home, key, value string) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	return change(ctx, home, func(saved Preferences) error {
		saved[key] = value
		return saved.check()
	})
}

// Unset forgets a value.
func Unset(ctx context.Context, home, key string) error {
	return change(ctx, home, func(saved Preferences) error {
		if _, set := saved[key]; !set {
			return CheckKey(key)
		}
		delete(saved, key)
		return nil
	})
}

func change(ctx context.Context, home string, edit func(Preferences) error) error {
	unlock, err := files.Lock(ctx, filepath.Join(home, "locks", "config.json"), "config.json", nil)
	if err != nil {
		return err
	}
	defer unlock()
	saved, err := Load(home)
	if err == nil {
		err = edit(saved)
	}
	if err != nil {
		return err
	}
	return files.WriteJSON(path(home), saved, 0o600)
}

// Values are the defaults for a new cluster.
func (p Preferences) Values() profile.Values {
	values := profile.Values{}
	for key, value := range p {
		values[key] = []string{value}
	}
	return values
}

func (p Preferences) check() (err error) {
	if name, set := p[Profile]; set {
		err = profile.CheckName(name)
	}
	if name, set := p["driver"]; set && err == nil {
		_, err = drivers.Find(name)
	}
	for _, option := range drivers.Options() {
		if value, set := p[option.Name]; set && err == nil {
			if _, err = option.Parse(value); err != nil {
				err = profile.Invalid(option.Name, err)
			}
		}
	}
	if err == nil {
		_, err = profile.DefaultSpec().With(p.Values())
	}
	return err
}
