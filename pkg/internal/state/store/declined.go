package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"devk/pkg/internal/sys/files"
)

// Declined has the addons that were disabled for a cluster before it existed. Only a new cluster heeds it, and a delete ends it.
type Declined struct{ path string }

// Declined opens the record of one name. A change needs the lock of that name's profile.
func (s Store) Declined(name string) Declined {
	return Declined{filepath.Join(s.Home, "declined-addons", name+".json")}
}

// Addons lists them.
func (d Declined) Addons() ([]string, error) {
	addons, err := files.ReadJSON[[]string](d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return addons, err
}

// Set adds an addon, or takes it off the record.
func (d Declined) Set(addon string, declined bool) error {
	addons, err := d.Addons()
	if err != nil {
		return err
	}
	if addons = slices.DeleteFunc(addons, func(other string) bool { return other == addon }); declined {
		addons = append(addons, addon)
	}
	return files.WriteJSON(d.path, addons, 0o600)
}

// Forget ends the record.
func (d Declined) Forget() error {
	if err := os.Remove(d.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("forgetting the addons that were disabled: %w", err)
	}
	return nil
}
