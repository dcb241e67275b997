package extras

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"devk/pkg/internal/artifact/cache"
)

// Manifests are objects as their makers publish them. devk holds only their digests, and fetches the files into the cache.
type Manifests struct {
	Name, Version string
	// Root is the URL that the files' paths begin with.
	Root  string
	Files []File
	// Values are for manifests whose one file is a Helm chart, and are empty for all others.
	Values string
}

// File is one published file, pinned by its digest.
type File struct{ Path, SHA256 string }

// ChartRenderer turns the archive of a chart and its values into manifests.
type ChartRenderer func(ctx context.Context, store *cache.Cache, release string, chart cache.Blob, values string) (string, error)

// Key changes with anything that changes the objects.
func (m Manifests) Key() string { return fmt.Sprint("manifests ", m.Name, m.Files, m.Values) }

// CachedManifests returns the objects as one YAML stream, if that is in the cache.
func (s Supply) CachedManifests(m Manifests) (cache.Blob, bool) {
	set, cached := s.Store.Recall(m.Key())
	return set[m.entry()], cached
}

func (m Manifests) entry() string { return m.Name + "-" + m.Version + ".yaml" }

// EnsureManifests puts the objects in the cache. A chart is kept as it is rendered, so a bundle or a later start needs no Helm.
func (s Supply) EnsureManifests(ctx context.Context, m Manifests, render ChartRenderer) error {
	_, err := s.Store.Memo(ctx, m.Key(), func() (cache.Set, error) {
		files, err := s.download(ctx, m)
		if err != nil {
			return nil, err
		}
		stream, err := s.Store.Put(func(out io.Writer) error {
			if m.Values == "" {
				return s.join(out, files)
			}
			rendered, err := render(ctx, s.Store, m.Name, files[0], m.Values)
			if err == nil {
				_, err = io.WriteString(out, rendered)
			}
			return err
		})
		return cache.Set{m.entry(): stream}, err
	})
	return err
}

func (s Supply) join(out io.Writer, files []cache.Blob) error {
	var stream bytes.Buffer
	for _, file := range files {
		stream.WriteString("\n---\n")
		if err := s.Store.CopyTo(&stream, file); err != nil {
			return err
		}
	}
	_, err := stream.WriteTo(out)
	return err
}

func (s Supply) download(ctx context.Context, m Manifests) (blobs []cache.Blob, _ error) {
	for _, file := range m.Files {
		// This asks no server for a file that is in the cache with the right digest.
		blob, err := s.Store.Downloader().Download(ctx, cache.Request{URL: m.Root + file.Path, SHA256: file.SHA256})
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, blob)
	}
	return blobs, nil
}
