package images

import (
	"context"
	"io"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/ociimage"
)

// Archive stores an image as one archive in the cache, from the first engine
// that has it for the architecture or else from its registry, and returns its full name.
func Archive(ctx context.Context, store *cache.Cache, engines []Engine, name, arch string) (full string, archive cache.Blob, err error) {
	if full, err = Normalize(name); err != nil {
		return "", archive, err
	}
	for _, engine := range engines {
		image, found := engine.find(ctx, store.Log, name)
		if !found || image.Architecture != arch {
			continue
		}
		err = engine.read(ctx, func(saved io.Reader) (err error) {
			archive, err = store.PutReader(saved)
			return err
		}, "save", image.reference)
		return full, archive, err
	}
	pulled, err := ociimage.Pull(ctx, store, full, arch, full)
	if err == nil {
		archive, err = store.Put(func(out io.Writer) error { return ociimage.WriteArchive(store, out, []ociimage.Image{pulled}) })
	}
	return full, archive, err
}
