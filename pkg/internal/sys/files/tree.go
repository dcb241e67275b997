package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/mountinfo"

	"devk/pkg/internal/report/reason"
)

// RemoveTree is os.RemoveAll, but removes nothing if something is mounted at or below the path.
func RemoveTree(path string) error {
	if err := CheckNoMounts(path); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// CheckNoMounts fails if removing the path would reach into a mount.
func CheckNoMounts(path string) error {
	// A link at the path itself is removed, and not followed.
	parent, err := filepath.EvalSymlinks(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		parent, err = filepath.Abs(parent)
	}
	mounts, listing := mountinfo.GetMounts(mountinfo.PrefixFilter(filepath.Join(parent, filepath.Base(path))))
	if err := errors.Join(err, listing); err != nil {
		return fmt.Errorf("looking for mounts in %s: %w", path, err)
	}
	if len(mounts) > 0 {
		return reason.MountInWay.New("Removing {path} would reach into the mount {mount}", "path", path, "mount", mounts[0].Mountpoint).
			WithFix("Unmount it, and run the command again.")
	}
	return nil
}
