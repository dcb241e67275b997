package images

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"devk/pkg/internal/cache"
	"devk/pkg/internal/reason"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxDocument bounds manifests and configs. Anything larger is a layer.
	maxDocument = 4 << 20
)

// FromPath reads an OCI layout, or a Docker or OCI archive, which may be gzipped.
func FromPath(name string) Source {
	return func(ctx context.Context, to *shipment) error {
		file, err := os.Open(name)
		if err != nil {
			return reason.ImageNotFound.New("Could not read {path}", "path", name).Because(err).WithFix("Check the path.")
		}
		defer file.Close()
		info, err := file.Stat()
		switch {
		case err != nil:
			return err
		case info.IsDir():
			return damaged(name, sendFolder(to, name))
		case !info.Mode().IsRegular() || beginsWith(file, gzipMagic):
			return FromStream(name, file)(ctx, to)
		}
		// The tar reader seeks past what is not read, so layers that nodes have cost nothing.
		index := newTarIndex(file)
		if err = cache.EachEntry(file, func(header *tar.Header, _ io.Reader) error { return index.note(header) }); err == nil {
			err = layout{to: to, open: index.open}.send()
		}
		return damaged(name, err)
	}
}

// FromStream reads an archive once. Layers that are named for their digests go
// straight through, and the rest waits on disk until the manifest has come.
func FromStream(name string, stream io.Reader) Source {
	return func(_ context.Context, to *shipment) error {
		buffered := bufio.NewReader(stream)
		plain := io.Reader(buffered)
		if magic, _ := buffered.Peek(len(gzipMagic)); string(magic) == gzipMagic {
			var err error
			if plain, err = gzip.NewReader(buffered); err != nil {
				return damaged(name, err)
			}
		}
		digestName := regexp.MustCompile(`^(?:blobs/sha256/)?([0-9a-f]{64})(?:\.tar|\.tar\.gz)?$`)
		return damaged(name, withSpool(to.store, func(index *tarIndex) error {
			passed := map[string]v1.Descriptor{}
			err := cache.EachEntry(plain, func(header *tar.Header, content io.Reader) error {
				match := digestName.FindStringSubmatch(path.Clean(header.Name))
				if match == nil || header.Size <= maxDocument {
					return index.spool(header, content)
				}
				peeker := bufio.NewReader(content)
				magic, _ := peeker.Peek(len(zstdMagic))
				passed[match[0]] = v1.Descriptor{MediaType: layerType(bytes.NewReader(magic)), Size: header.Size, Digest: sha(match[1])}
				return to.layer(sha(match[1]), header.Size, peeker)
			})
			if err == nil {
				// The writer may still have padding to get rid of.
				_, err = io.Copy(io.Discard, plain)
			}
			if err != nil {
				return err
			}
			return layout{to: to, open: index.open, passed: passed}.send()
		}))
	}
}

func sendFolder(to *shipment, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var opened []*os.File
	defer func() {
		for _, file := range opened {
			_ = file.Close()
		}
	}()
	return layout{to: to, open: func(name string) (*io.SectionReader, error) {
		file, err := root.Open(filepath.FromSlash(name))
		if err != nil {
			return nil, err
		}
		opened = append(opened, file)
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		return io.NewSectionReader(file, 0, info.Size()), nil
	}}.send()
}

func beginsWith(content io.ReaderAt, magic string) bool {
	start := make([]byte, len(magic))
	_, _ = content.ReadAt(start, 0)
	return string(start) == magic
}

func damaged(name string, err error) error {
	if errors.Is(err, errHungUp) {
		return err
	}
	return reason.ImageInvalid.Wrap(err, "{path} is cut off, or is not an image archive", "path", name)
}
