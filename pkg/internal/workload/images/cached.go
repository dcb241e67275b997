package images

import (
	"context"
	"io"

	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/sys/hostcmd"
)

// FromCache reads images that are in the nodes' Store.
func FromCache(images ...ociimage.Image) Source {
	return func(ctx context.Context, to *shipment) error {
		return hostcmd.Feed(
			func(out io.Writer) error { return ociimage.WriteArchive(to.store, out, images) },
			func(archive io.Reader) error { return FromStream(to.store.Dir, archive)(ctx, to) })
	}
}

// FromRegistry pulls through this computer, with its logins and proxy, and keeps the layers in the cache.
func FromRegistry(image string) Source {
	return func(ctx context.Context, to *shipment) error {
		full, err := Normalize(image)
		if err != nil {
			return err
		}
		pulled, err := ociimage.Pull(ctx, to.store, full, to.arch, full)
		if err != nil {
			return err
		}
		return FromCache(pulled)(ctx, to)
	}
}
