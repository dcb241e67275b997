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
	"devk/pkg/internal/sys/files"
)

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

// HasData reports whether the machine's folder has one of the disks, and the console of a boot from it.
// Such a machine is never missing, whatever its hypervisor says.
func HasData(machine driver.Machine, disks ...string) (bool, error) {
	entries, err := os.ReadDir(Dir(machine))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("looking for the disk of %s: %w", machine.Name, err)
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(names, entry.Name()) })
	}
	return has(ConsoleFile) && has(disks...), nil
}

// RemoveDir removes the machine's folder. It is renamed first, so that no half of a machine is ever found.
func RemoveDir(machine driver.Machine) error {
	// No machine's name has an underscore.
	dir, doomed := Dir(machine), Dir(machine)+"_removed"
	err := errors.Join(files.CheckNoMounts(dir), files.RemoveTree(doomed))
	if err == nil {
		err = files.Rename(dir, doomed)
	}
	if err == nil {
		err = files.RemoveTree(doomed)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("removing the files of %s: %w", machine.Name, err)
	}
	return nil
}
