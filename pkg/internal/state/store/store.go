// Package store keeps profiles and saved defaults on disk, with their locks and migrations.
package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"devk/pkg/internal/report/event"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/state"
	"devk/pkg/internal/sys/files"
)

const (
	maxConfigBytes = 4 << 20
	// An engine carries out the last request of a command that was killed. This
	// lets it finish before the next command looks at what exists.
	settleTime = 1500 * time.Millisecond
)

// Store is the profiles under one DEVK_HOME.
type Store struct {
	Home string
}

// Dir is the folder of one profile.
func (s Store) Dir(name string) string { return filepath.Join(s.Home, "profiles", name) }

func (s Store) path(name string) string { return filepath.Join(s.Dir(name), "config.json") }

// Owner identifies this home to drivers. It is derived, not stored, so that
// delete can find what is devk's even after the home was wiped.
func (s Store) Owner() string {
	computer, _ := os.Hostname()
	sum := sha256.Sum256([]byte(computer + "\x00" + s.Home))
	return hex.EncodeToString(sum[:8])
}

// Lock keeps other commands from changing the profile.
func (s Store) Lock(ctx context.Context, name string, report event.Reporter) (unlock func(), err error) {
	path := filepath.Join(s.Home, "locks", name)
	unfinished := files.Holder(path) != ""
	if unlock, err = files.Lock(ctx, path, name, report); err != nil || !unfinished {
		return unlock, err
	}
	select {
	case <-time.After(settleTime):
		return unlock, nil
	case <-ctx.Done():
		unlock()
		return nil, context.Cause(ctx)
	}
}

// Load fails with reason.NotFound if there is no such profile.
func (s Store) Load(name string) (*state.Profile, error) {
	path := s.path(name)
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, NotFound(name)
	} else if err == nil && info.Size() > maxConfigBytes {
		return nil, damaged(path, name, errors.New("it is larger than 4 MiB"))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the profile: %w", err)
	}
	// An editor may have added a byte order mark.
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var header struct{ FormatVersion int }
	if err := json.Unmarshal(data, &header); err == nil && header.FormatVersion > state.FormatVersion {
		return nil, reason.ProfileTooNew.New("{path} has format {version}, and this devk reads up to {supported}",
			"path", path, "version", strconv.Itoa(header.FormatVersion), "supported", strconv.Itoa(state.FormatVersion))
	}
	var profile state.Profile
	if err := json.Unmarshal(data, &profile); err != nil {
		return nil, damaged(path, name, err)
	}
	if profile.FormatVersion != state.FormatVersion || profile.Name != name ||
		profile.Owner == "" || profile.Driver == "" || len(profile.Nodes) == 0 {
		return nil, damaged(path, name, errors.New("it lacks its format version, name, owner, driver or nodes"))
	}
	// The first release saved planned removals, whose nodes it may have cordoned.
	for i := range profile.Nodes {
		if node := &profile.Nodes[i]; node.Removal == state.Planned {
			node.Removal, node.Cordoned = "", true
		}
	}
	return &profile, nil
}

// NotFound is the error for a name that has no profile.
func NotFound(name string) error {
	return reason.NotFound.New("There is no profile named {name}", "name", name).
		WithFix("Create it with: devk start -p {name}", "name", name)
}

func damaged(path, name string, cause error) error {
	return reason.ProfileDamaged.New("{path} is damaged", "path", path).Because(cause).
		WithFix("Restore the file from a backup, or remove the cluster with: devk delete -p {name}", "name", name)
}

// Save writes the profile if it differs from what is on disk. The caller holds the lock.
func (s Store) Save(profile *state.Profile) error {
	profile.FormatVersion = state.FormatVersion
	stored := profile.Clone()
	for i := range stored.Nodes {
		if node := &stored.Nodes[i]; node.Removal == state.Planned {
			node.Removal = ""
		}
	}
	return files.WriteJSON(s.path(profile.Name), stored, 0o600)
}

// Remove deletes the profile's folder. The caller holds the lock.
func (s Store) Remove(name string) error {
	if err := files.RemoveTree(s.Dir(name)); err != nil {
		return fmt.Errorf("removing the profile: %w", err)
	}
	return errors.Join(s.Unmark(name), s.Declined(name).Forget())
}

// Names lists the profiles in order, damaged ones too.
func (s Store) Names() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(s.Home, "profiles"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing profiles: %w", err)
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() && state.CheckName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}
