// Package cache stores files by their SHA-256, safely shared between processes.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"devk/pkg/internal/report/event"
	"devk/pkg/internal/sys/files"
)

// Cache is a folder whose blobs lie as in an OCI image layout.
// Downloader, Inventory, Locks, Notes and Pulled each do one further job in that folder.
type Cache struct {
	Dir    string
	Client *http.Client
	Report event.Reporter
	Log    *slog.Logger
	// OnRecord, if set, is told of each record that is used.
	OnRecord func(name string, content []byte, blobs []Blob)
	// Incoming, if set, counts as part of the cache already.
	Incoming Incoming
	// Temporary is true of a cache that ends with its command, so that its large blobs need not outlast a crash.
	Temporary bool

	downloads turns
}

// Incoming is a set of records and their blobs that is on its way into a cache.
// It lets work begin on the first blobs while the last are still being downloaded.
type Incoming interface {
	Record(name string) (content []byte, found bool)
	Brings(blob Blob) bool
	// Await returns once the blob is in the cache, or with the reason why it never will be.
	Await(blob Blob) error
}

// Blob identifies a stored file by its content as it is read, whether or not it lies compressed.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Path is where a blob lies that was put, adopted or downloaded. One that may have come in a bundle needs File.
func (c *Cache) Path(blob Blob) string { return blobPath(c.Dir, blob) }

func blobPath(cacheDir string, blob Blob) string {
	return filepath.Join(cacheDir, "blobs", "sha256", filepath.Base(blob.SHA256))
}

// Has reports whether all the blobs are there. Their content is checked as it is read.
func (c *Cache) Has(blobs ...Blob) bool {
	for _, blob := range blobs {
		if !isStored(c.Dir, blob) && (c.Incoming == nil || !c.Incoming.Brings(blob)) {
			return false
		}
	}
	return true
}

func isStored(cacheDir string, blob Blob) bool {
	if _, err := os.Stat(packedPath(cacheDir, blob)); err == nil {
		return true
	}
	info, err := os.Stat(blobPath(cacheDir, blob))
	return err == nil && info.Size() == blob.Size
}

// Put stores what write writes.
func (c *Cache) Put(write func(io.Writer) error) (Blob, error) {
	var blob Blob
	err := c.InScratch(func(dir string) error {
		file, err := os.Create(filepath.Join(dir, "blob"))
		if err != nil {
			return err
		}
		defer file.Close()
		if err := write(file); err != nil {
			return err
		}
		if err := file.Close(); err != nil {
			return err
		}
		blob, err = c.Adopt(file.Name())
		return err
	})
	return blob, err
}

// PutReader stores all that reader gives.
func (c *Cache) PutReader(reader io.Reader) (Blob, error) {
	return c.Put(func(out io.Writer) error {
		_, err := io.Copy(out, reader)
		return err
	})
}

// Adopt moves a file from a scratch folder into the store.
func (c *Cache) Adopt(path string) (Blob, error) {
	blob, err := syncAndHash(path)
	if err != nil {
		return Blob{}, fmt.Errorf("caching %s: %w", filepath.Base(path), err)
	}
	return blob, moveIn(path, c.Path(blob))
}

// Take moves a blob here from a cache in a scratch folder.
func (c *Cache) Take(from *Cache, blob Blob) error { return moveIn(from.Path(blob), c.Path(blob)) }

func moveIn(path, target string) error {
	// Some blobs are programs that are run from here.
	err := errors.Join(os.Chmod(path, 0o755), os.MkdirAll(filepath.Dir(target), 0o755))
	if err == nil {
		err = files.Rename(path, target)
	}
	if err != nil {
		return fmt.Errorf("caching %s: %w", filepath.Base(path), err)
	}
	return nil
}

func syncAndHash(path string) (Blob, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return Blob{}, err
	}
	defer file.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err != nil {
		return Blob{}, err
	}
	return Blob{SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size}, file.Sync()
}

// InScratch runs work with a folder on the cache's file system, and removes it after.
func (c *Cache) InScratch(work func(dir string) error) error {
	parent := filepath.Join(c.Dir, "tmp")
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return fmt.Errorf("making a scratch folder: %w", err)
	}
	// No work takes a day, so a folder that old was left by a process that was killed.
	leftovers, _ := os.ReadDir(parent)
	for _, leftover := range leftovers {
		if info, err := leftover.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(parent, leftover.Name()))
		}
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return fmt.Errorf("making a scratch folder: %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return work(dir)
}

func fileName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}
