package files

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"devk/pkg/internal/event"
)

const lockPoll = 20 * time.Millisecond

// Lock takes the lock at path, which dies with this process. If it has to wait,
// it reports who holds the lock on what.
func Lock(ctx context.Context, path, what string, report event.Reporter) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("locking %s: %w", what, err)
	}
	lock := flock.New(path)
	held, err := lock.TryLock()
	if err == nil && !held {
		holder, _ := os.ReadFile(path)
		report.Info("Waiting for devk process {pid}, which is working on {what}", "pid", string(holder), "what", what)
		_, err = lock.TryLockContext(ctx, lockPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", what, err)
	}
	// Only a courtesy to those who wait, and Windows refuses it.
	_ = os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())), 0o600)
	return func() { _ = lock.Unlock() }, nil
}
