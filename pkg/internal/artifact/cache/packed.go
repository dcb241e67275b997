package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"devk/pkg/internal/report/reason"
)

// A packed blob lies compressed with zstd, under the digest of its plain content. Programs take a quarter of the room
// that way, and a bundle's layer is such a file as it is.

const (
	// window bounds the memory that reading takes. A larger one makes programs less than 1% smaller.
	window = 8 << 20
	// maxWindow is the most that a file from elsewhere may ask for.
	maxWindow = 64 << 20
)

// Effort is how hard a blob is compressed.
type Effort = zstd.EncoderLevel

// Each of these takes about three times as long as the one before it, and makes a program some 7% smaller.
const (
	Quick    Effort = zstd.SpeedFastest
	Moderate Effort = zstd.SpeedBetterCompression
	Thorough Effort = zstd.SpeedBestCompression
)

func packedPath(cacheDir string, blob Blob) string {
	return filepath.Join(cacheDir, "blobs", "zstd", filepath.Base(blob.SHA256))
}

func unpacking(packed io.Reader) (plain io.Reader, release func(), err error) {
	decoder, err := zstd.NewReader(packed, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderConcurrency(2))
	if err != nil {
		return nil, nil, fmt.Errorf("reading the cache: %w", err)
	}
	return decoder, decoder.Close, nil
}

// compress gives the same bytes for the same content each time, so that registries keep a layer once.
func compress(out io.Writer, effort Effort, write func(io.Writer) error) error {
	encoder, err := zstd.NewWriter(out, zstd.WithEncoderLevel(effort), zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1),
		zstd.WithZeroFrames(true))
	if err != nil {
		return err
	}
	if err := write(encoder); err != nil {
		return err
	}
	return encoder.Close()
}

// digester names what is written to it.
type digester struct {
	io.Writer
	blob func() Blob
}

type counter int64

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

func digesting(out io.Writer) digester {
	sum, size := sha256.New(), new(counter)
	return digester{io.MultiWriter(out, sum, size), func() Blob { return Blob{hex.EncodeToString(sum.Sum(nil)), int64(*size)} }}
}

// Packed reads and writes the compressed form of a cache's blobs.
type Packed struct{ cache *Cache }

// Packed returns the compressed side of the cache.
func (c *Cache) Packed() Packed { return Packed{c} }

// Put is Cache.Put for a large blob that is only ever read from start to end.
func (p Packed) Put(write func(io.Writer) error) (blob Blob, err error) {
	err = p.store(func(file io.Writer) (Blob, error) {
		err := compress(file, Quick, func(out io.Writer) error {
			plain := digesting(out)
			defer func() { blob = plain.blob() }()
			return write(plain)
		})
		return blob, err
	})
	return blob, err
}

// PutReader stores all that reader gives.
func (p Packed) PutReader(reader io.Reader) (Blob, error) {
	return p.Put(func(out io.Writer) error {
		_, err := io.Copy(out, reader)
		return err
	})
}

// Import stores a blob that is compressed already. It stores nothing unless the compressed bytes are those of layer.
func (p Packed) Import(blob, layer Blob, compressed io.Reader) error {
	return p.store(func(file io.Writer) (Blob, error) {
		written := digesting(file)
		if _, err := io.Copy(written, compressed); err != nil {
			return blob, err
		}
		if written.blob() != layer {
			return blob, reason.Checksum.New("The layer {digest} does not match its checksum", "digest", layer.SHA256)
		}
		return blob, nil
	})
}

func (p Packed) store(write func(file io.Writer) (Blob, error)) error {
	return p.cache.InScratch(func(dir string) error {
		file, err := os.Create(filepath.Join(dir, "blob"))
		if err != nil {
			return err
		}
		blob, err := write(file)
		if err == nil && !p.cache.Temporary {
			err = file.Sync()
		}
		if err = errors.Join(err, file.Close()); err != nil || isStored(p.cache.Dir, blob) {
			return err
		}
		return moveIn(file.Name(), packedPath(p.cache.Dir, blob))
	})
}

// Export writes a blob compressed, and names what it wrote. A blob that lies compressed is checked, and then written as it is.
func (p Packed) Export(out io.Writer, blob Blob, effort Effort) (layer Blob, err error) {
	file, packed, err := p.cache.open(blob)
	if err != nil {
		return layer, err
	}
	defer file.Close()
	written := digesting(out)
	if !packed {
		err = compress(written, effort, func(plain io.Writer) error { return p.cache.CopyTo(plain, blob) })
	} else if err = p.cache.CopyTo(io.Discard, blob); err == nil {
		_, err = io.Copy(written, file)
	}
	return written.blob(), err
}

// Has reports whether a blob lies compressed.
func (p Packed) Has(blob Blob) bool {
	_, err := os.Stat(packedPath(p.cache.Dir, blob))
	return err == nil
}

// Read hands use the compressed form of a blob, and the name of those bytes. Whoever unpacks them has to check the result.
func (p Packed) Read(blob Blob, use func(packed Blob, content io.Reader) error) error {
	file, err := os.Open(packedPath(p.cache.Dir, blob))
	if err != nil {
		return reason.CacheDamaged.New("A file is missing from the cache").Because(err)
	}
	defer file.Close()
	read := digesting(io.Discard)
	if _, err := io.Copy(read, file); err != nil {
		return fmt.Errorf("reading the cache: %w", err)
	}
	return use(read.blob(), io.NewSectionReader(file, 0, read.blob().Size))
}
