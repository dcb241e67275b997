package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"devk/pkg/internal/report/event"
)

const lockPoll = 20 * time.Millisecond

// LockMode says whether others may hold a lock at the same time.
type LockMode int

// Any number of holders may share a lock, while an exclusive holder has it alone.
const (
	Exclusive LockMode = iota
	Shared
)

// Acquire takes the lock at path, whose folder must exist. If it has to wait, it first calls waiting, unless that is nil.
func Acquire(ctx context.Context, path string, mode LockMode, waiting func()) (release func(), err error) {
	lock := flock.New(path)
	try, await := lock.TryLock, lock.TryLockContext
	if mode == Shared {
		try, await = lock.TryRLock, lock.TryRLockContext
	}
	held, err := try()
	if err == nil && !held {
		if waiting != nil {
			waiting()
		}
		_, err = await(ctx, lockPoll)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// Lock takes the lock at path, which dies with this process. If it has to wait,
// it reports who holds the lock on what.
func Lock(ctx context.Context, path, what string, report event.Reporter) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("locking %s: %w", what, err)
	}
	release, err := Acquire(ctx, path, Exclusive, func() {
		report.Info("Waiting for devk process {pid}, which is working on {what}", "pid", Holder(path), "what", what)
	})
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", what, err)
	}
	// The note is only a courtesy to those who come next.
	_ = os.WriteFile(notePath(path), []byte(strconv.Itoa(os.Getpid())), 0o600)
	return func() {
		if ctx.Err() == nil {
			_ = os.Remove(notePath(path))
		}
		release()
	}, nil
}

// TryLock is Lock for a caller that will not wait. The function is nil if another holds the lock, and may be called twice.
func TryLock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	lock := flock.New(path)
	if held, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	} else if !held {
		return nil, nil
	}
	// Without this goroutine, the garbage collector would end the lock of a caller that has dropped the function.
	released := make(chan struct{})
	go func() {
		<-released
		runtime.KeepAlive(lock)
	}()
	return sync.OnceFunc(func() {
		_ = lock.Unlock()
		close(released)
	}), nil
}

// IsHeld reports whether a process holds the lock at path. It asks for a shared lock, so two callers never see each other.
func IsHeld(path string) (bool, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("looking at the lock %s: %w", path, err)
	}
	return !free, lock.Unlock()
}

// Holder returns the ID of the process that holds the lock, or that was
// interrupted or killed while it did. It is empty after a clean release.
func Holder(path string) string {
	note, _ := os.ReadFile(notePath(path))
	return string(note)
}

// notePath is beside the lock, since Windows lets nobody else into a file that is locked.
func notePath(lock string) string { return lock + ".holder" }
