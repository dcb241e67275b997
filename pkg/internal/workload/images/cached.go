package images

import (
	"bytes"
	"context"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"devk/pkg/internal/artifact/cache"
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

// refill gives the first node the layers of one of its images again, if the Store has that very image.
// A node has Kubernetes' own images only unpacked, and those that devk has built are in no registry.
func (n Nodes) refill(ctx context.Context, name string) error {
	top, err := n.Manifest(ctx, name)
	if err != nil {
		return err
	}
	own := describe(types.MediaType(top.MediaType), top.Content)
	if !own.MediaType.IsImage() || !n.Store.Has(blobOf(own)) {
		return nil
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(top.Content))
	if err != nil {
		return fmt.Errorf("reading the manifest of %s: %w", name, err)
	}
	image := ociimage.Image{Name: name, MediaType: own.MediaType, Manifest: blobOf(own), Config: blobOf(manifest.Config)}
	for _, layer := range manifest.Layers {
		image.Layers = append(image.Layers, blobOf(layer))
	}
	if n.Store.Has(image.Blobs()...) {
		_, _, err = n.send(ctx, FromCache(image), "")
	}
	return err
}

func blobOf(d v1.Descriptor) cache.Blob { return cache.Blob{SHA256: d.Digest.Hex, Size: d.Size} }
