package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const partialPrefix = ".devk-"

// IsPartial reports whether a file's name is that of one which Stream had not finished.
func IsPartial(name string) bool { return strings.HasPrefix(name, partialPrefix) }

// Stream is Write for content too large for memory. If write fails, the old file stays.
// A path that is a device or a pipe is written as it is.
func Stream(path string, write func(io.Writer) error) error {
	var file *os.File
	info, err := os.Stat(path)
	special := err == nil && !info.Mode().IsRegular()
	if special {
		file, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		file, err = os.CreateTemp(filepath.Dir(path), partialPrefix)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	if special {
		return errors.Join(write(file), file.Close())
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return Rename(file.Name(), path)
}
