package store

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
)

// Defaults are what `devk config set` was told, as it was typed, by key.
type Defaults map[string]string

func (s Store) defaultsPath() string { return filepath.Join(s.Home, "config.json") }

// Defaults reads the saved defaults.
func (s Store) Defaults() (Defaults, error) {
	saved, err := files.ReadJSON[Defaults](s.defaultsPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, reason.Preferences.New("{path} is damaged", "path", s.defaultsPath()).Because(err)
	}
	if saved == nil {
		saved = Defaults{}
	}
	return saved, nil
}

// EditDefaults saves the defaults as edit leaves them, unless it fails.
func (s Store) EditDefaults(ctx context.Context, edit func(Defaults) error) error {
	unlock, err := files.Lock(ctx, filepath.Join(s.Home, "locks", "config.json"), "config.json", nil)
	if err != nil {
		return err
	}
	defer unlock()
	saved, err := s.Defaults()
	if err == nil {
		err = edit(saved)
	}
	if err != nil {
		return err
	}
	return files.WriteJSON(s.defaultsPath(), saved, 0o600)
}
