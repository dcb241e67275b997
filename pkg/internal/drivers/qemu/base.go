package qemu

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"devk/pkg/driver"
	"devk/pkg/driver/hypervisor"
	"devk/pkg/internal/sys/files"
)

// linkOrCopy replaces to with a file that outlives from. Within one file system that takes no room.
func linkOrCopy(from, to string) error {
	link := to + ".new"
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if os.Link(from, link) != nil {
		source, err := os.Open(from)
		if err != nil {
			return err
		}
		defer source.Close()
		if err := files.Stream(link, func(out io.Writer) error {
			_, err := io.Copy(out, source)
			return err
		}); err != nil {
			return err
		}
	}
	return os.Rename(link, to)
}

// leaveCache replaces the symbolic links into the cache that an older devk gave the machine.
func leaveCache(machine driver.Machine) error {
	for _, name := range []string{kernelFile, baseFile} {
		path := filepath.Join(hypervisor.Dir(machine), name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			// There is nothing left to save. A machine that is running goes on, and a boot says what is gone.
			return nil
		}
		if cached, err := os.Readlink(path); err == nil {
			if err := linkOrCopy(cached, path); err != nil {
				return err
			}
		}
	}
	return hypervisor.Unshelve(machine)
}
