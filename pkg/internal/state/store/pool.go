package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"devk/pkg/config"
	"devk/pkg/internal/sys/files"
)

const (
	poolSuffix  = ".pool"
	spareSuffix = ".spare"
	leaseSuffix = ".lease"
)

// Pool is a standing request for spare clusters that are all alike.
type Pool struct {
	// Key is a digest of what the spares are like.
	Key    string         `json:"Key"`
	Config config.Cluster `json:"Config"`
	Size   int            `json:"Size"`
	// Expire is how long the pool outlasts its last use.
	Expire time.Duration `json:"Expire"`
	// Used is the time of the pool's file, which can be set with no risk of bringing back a pool that has ended.
	Used time.Time `json:"-"`
}

// Expires is when the pool ends, unless it is used before.
func (p Pool) Expires() time.Time { return p.Used.Add(p.Expire) }

// Spare marks a cluster as made for a pool. One that is not Ready is being made or
// used by whoever holds its lease, and is abandoned if nobody does.
type Spare struct {
	Name  string `json:"Name"`
	Pool  string `json:"Pool"`
	Ready bool   `json:"Ready"`
}

func (s Store) poolPath(name string) string { return filepath.Join(s.Home, "pool", name) }

// SavePool begins or replaces a pool.
func (s Store) SavePool(pool Pool) error {
	return files.WriteJSON(s.poolPath(pool.Key+poolSuffix), pool, 0o600)
}

// Pool fails with fs.ErrNotExist if there is none.
func (s Store) Pool(key string) (Pool, error) {
	path := s.poolPath(key + poolSuffix)
	info, err := os.Stat(path)
	if err != nil {
		return Pool{}, fmt.Errorf("reading a pool: %w", err)
	}
	pool, err := files.ReadJSON[Pool](path)
	pool.Used = info.ModTime()
	return pool, err
}

// UsePool puts off a pool's end.
func (s Store) UsePool(key string) error {
	return unlessMissing("noting the use of a pool", os.Chtimes(s.poolPath(key+poolSuffix), time.Time{}, time.Now()))
}

// PoolLog is where a pool's keeper logs.
func (s Store) PoolLog(key string) string { return s.poolPath(key + ".log") }

// RemovePool leaves the spares.
func (s Store) RemovePool(key string) error {
	// Windows keeps the log while the keeper has it open, which does no harm.
	_ = os.Remove(s.PoolLog(key))
	return unlessMissing("removing a pool", os.Remove(s.poolPath(key+poolSuffix)))
}

// PoolKeys lists the pools, damaged ones too.
func (s Store) PoolKeys() ([]string, error) { return s.poolFiles(poolSuffix) }

// LockFilling lets one process at a time add to a pool.
func (s Store) LockFilling(ctx context.Context, key string) (unlock func(), err error) {
	return files.Lock(ctx, filepath.Join(s.Home, "locks", key+".fill"), "the pool", nil)
}

// TryKeeping makes this process a pool's keeper. The function is nil if it has one.
func (s Store) TryKeeping(key string) (unlock func(), err error) {
	return files.TryLock(filepath.Join(s.Home, "locks", key+".keep"))
}

// HasKeeper reports whether a process is known to keep the pool.
func (s Store) HasKeeper(key string) bool {
	held, err := files.IsHeld(filepath.Join(s.Home, "locks", key+".keep"))
	return held && err == nil
}

// SaveSpare writes the mark. The caller holds the lease.
func (s Store) SaveSpare(spare Spare) error {
	return files.WriteJSON(s.poolPath(spare.Name+spareSuffix), spare, 0o600)
}

// Spare fails with fs.ErrNotExist for a cluster that has no mark.
func (s Store) Spare(name string) (Spare, error) {
	return files.ReadJSON[Spare](s.poolPath(name + spareSuffix))
}

// Unmark makes a spare an ordinary cluster.
func (s Store) Unmark(name string) error {
	return unlessMissing("removing a spare's mark", os.Remove(s.poolPath(name+spareSuffix)))
}

// Spares lists those of all pools.
func (s Store) Spares() (spares []Spare, err error) {
	names, err := s.poolFiles(spareSuffix)
	for _, name := range names {
		if spare, failure := s.Spare(name); failure == nil {
			spares = append(spares, spare)
		} else {
			err = errors.Join(err, unlessMissing("reading a spare's mark", failure))
		}
	}
	return spares, err
}

// LeaseIsHeld reports whether the process that took a lease is alive, and has not released the lease.
func (s Store) LeaseIsHeld(name string) (bool, error) {
	return files.IsHeld(s.poolPath(name + leaseSuffix))
}

// TryLease gives this process a lease, until it calls release or dies. The function is nil if another process has the lease.
// The name is a spare's, or the Lease of a throwaway cluster's profile.
func (s Store) TryLease(name string) (release func(), err error) {
	path := s.poolPath(name + leaseSuffix)
	unlock, err := files.TryLock(path)
	if unlock == nil {
		return nil, err
	}
	return func() {
		unlock()
		// A name is never used again, so with the mark gone there is nothing left to lock.
		if _, err := s.Spare(name); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(path)
		}
	}, nil
}

func (s Store) poolFiles(suffix string) (names []string, _ error) {
	entries, err := os.ReadDir(s.poolPath(""))
	for _, entry := range entries {
		if name, found := strings.CutSuffix(entry.Name(), suffix); found {
			names = append(names, name)
		}
	}
	return names, unlessMissing("listing the pools", err)
}

func unlessMissing(doing string, err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
