package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"devk/pkg/internal/report/msg"
	"devk/pkg/internal/sys/files"
)

// Hold keeps a prune from removing anything until release is called or the process ends. Any number of commands may hold the cache.
func (c *Cache) Hold(ctx context.Context) (release func(), err error) {
	release, err = c.hold(ctx, files.Shared, "Waiting until the cache has been pruned")
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		// A cache that this user can only read still serves a start.
		return func() {}, nil
	}
	return release, err
}

// HoldAlone waits until no command holds the cache, and keeps all from doing so until release is called.
func (c *Cache) HoldAlone(ctx context.Context) (release func(), err error) {
	return c.hold(ctx, files.Exclusive, "Waiting for the devk commands that are using the cache")
}

func (c *Cache) hold(ctx context.Context, mode files.LockMode, waiting msg.Template) (release func(), err error) {
	folder := filepath.Join(c.Dir, "locks")
	if err = os.MkdirAll(folder, 0o700); err == nil {
		release, err = files.Acquire(ctx, filepath.Join(folder, "in-use"), mode, func() { c.Report.Info(waiting) })
	}
	if err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	return release, nil
}
