// Package bundle carries part of a cache to another computer, as one file: a
// zstd-compressed tar archive of an index and then the blobs that it lists.
package bundle

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/ociimage"
)

const (
	formatVersion = 1
	indexName     = "devk-bundle.json"
	blobFolder    = "blobs/sha256/"
)

type index struct {
	FormatVersion int                        `json:"formatVersion"`
	Records       map[string]json.RawMessage `json:"records"`
	Blobs         []cache.Blob               `json:"blobs"`
}

// Contents is what a bundle will hold.
type Contents struct {
	mu      sync.Mutex
	records map[string]json.RawMessage
	blobs   []cache.Blob
}

// Add takes a record of the cache. It fits cache.Cache.OnRecord.
func (c *Contents) Add(record string, content []byte, blobs []cache.Blob) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records == nil {
		c.records = map[string]json.RawMessage{}
	}
	c.records[record] = content
	for _, blob := range blobs {
		if !slices.Contains(c.blobs, blob) {
			c.blobs = append(c.blobs, blob)
		}
	}
}

// Write packs the contents.
func (c *Contents) Write(ctx context.Context, store *cache.Cache, out io.Writer) error {
	data, err := json.Marshal(index{FormatVersion: formatVersion, Records: c.records, Blobs: c.blobs})
	if err != nil {
		return fmt.Errorf("encoding the bundle's index: %w", err)
	}
	compressor, err := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	defer compressor.Close()
	archive := tar.NewWriter(compressor)
	if err := ociimage.WriteFile(archive, indexName, 0o644, data); err != nil {
		return err
	}
	for _, blob := range c.blobs {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := store.WriteEntry(archive, blobFolder+blob.SHA256, 0o644, blob); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return compressor.Close()
}
