package hypervisor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"devk/pkg/driver"
	"devk/pkg/internal/files"
)

// Shelf is a folder in the cache with a folder for each base disk. It knows who
// uses each, since several homes may share one cache.
type Shelf string

// Path is the folder of a base disk.
func (s Shelf) Path(id string) string { return filepath.Join(string(s), id) }

// Has reports whether the base disk is complete.
func (s Shelf) Has(id string) bool {
	info, err := os.Stat(filepath.Join(s.Path(id), "users"))
	return err == nil && info.IsDir()
}

// Put moves finished files onto the shelf, all or none.
func (s Shelf) Put(id string, paths ...string) error {
	dir := s.Path(id)
	err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755))
	for _, path := range paths {
		err = errors.Join(err, os.Rename(path, filepath.Join(dir, filepath.Base(path))))
	}
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "users"), 0o755)
	}
	if err != nil {
		return fmt.Errorf("storing the base disk: %w", err)
	}
	return nil
}

// Use keeps the base disk for as long as the machine has its folder.
func (s Shelf) Use(id string, machine driver.Machine) error {
	marker := filepath.Join(Dir(machine), "uses-"+id)
	if err := files.Write(marker, nil, 0o600); err != nil {
		return err
	}
	return files.Write(filepath.Join(s.Path(id), "users", MachineUUID(machine.Cluster, machine.Name).String()), []byte(marker), 0o644)
}

// Prune removes the base disks that no machine uses, after release has let go of each.
func (s Shelf) Prune(release func(dir string) error) error {
	entries, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		dir := s.Path(entry.Name())
		users, _ := os.ReadDir(filepath.Join(dir, "users"))
		if slices.ContainsFunc(users, func(user fs.DirEntry) bool { return stillThere(filepath.Join(dir, "users", user.Name())) }) {
			continue
		}
		released := release(dir)
		if released == nil {
			released = os.RemoveAll(dir)
		}
		err = errors.Join(err, released)
	}
	return err
}

func stillThere(user string) bool {
	marker, err := os.ReadFile(user)
	if err == nil {
		_, err = os.Stat(string(marker))
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// ConsoleFile is where a hypervisor that runs as the user writes a machine's console.
const ConsoleFile = "console.log"

// CopyConsole writes the machine's ConsoleFile, if it has one.
func CopyConsole(machine driver.Machine, out io.Writer) error {
	console, err := os.ReadFile(filepath.Join(Dir(machine), ConsoleFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading the console of %s: %w", machine.Name, err)
	}
	_, err = out.Write(console)
	return err
}
