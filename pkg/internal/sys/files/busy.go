package files

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Rename is os.Rename, with patience for a reader or a virus scanner on Windows.
func Rename(from, to string) error {
	return whileBusy(runtime.GOOS, func() error { return os.Rename(from, to) })
}

// whileBusy tries again for a few seconds, since Windows renames no file that is open.
func whileBusy(system string, rename func() error) error {
	const sharingViolation = syscall.Errno(32)
	return backoff.Retry(func() error {
		err := rename()
		if system == "windows" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, sharingViolation)) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.NewExponentialBackOff(backoff.WithInitialInterval(10*time.Millisecond), backoff.WithMaxElapsedTime(3*time.Second)))
}
