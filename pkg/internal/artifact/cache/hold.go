package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const holdPoll = 20 * time.Millisecond

// Hold keeps a prune from removing anything until release is called or the process ends. Any number of commands may hold the cache.
func (c *Cache) Hold(ctx context.Context) (release func(), err error) {
	lock, err := c.useLock()
	held := false
	if err == nil {
		held, err = lock.TryRLock()
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		// A cache that this user can only read still serves a start.
		return func() {}, nil
	}
	if err == nil && !held {
		c.Report.Info("Waiting until the cache has been pruned")
		_, err = lock.TryRLockContext(ctx, holdPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// HoldAlone waits until no command holds the cache, and keeps all from doing so until release is called.
func (c *Cache) HoldAlone(ctx context.Context) (release func(), err error) {
	lock, err := c.useLock()
	held := false
	if err == nil {
		held, err = lock.TryLock()
	}
	if err == nil && !held {
		c.Report.Info("Waiting for the devk commands that are using the cache")
		_, err = lock.TryLockContext(ctx, holdPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	return func() { _ = lock.Unlock() }, nil
}

func (c *Cache) useLock() (*flock.Flock, error) {
	folder := filepath.Join(c.Dir, "locks")
	return flock.New(filepath.Join(folder, "in-use")), os.MkdirAll(folder, 0o700)
}
