package images

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/ociimage"
)

// FromPacked is FromCache for images whose manifests may change. A layer that is a plain tar archive travels as the cache has compressed
// it, which spares the way to the node most of its bytes. The image keeps its ID, and containerd checks the layer as it unpacks it.
// An image that is also named by its digest keeps its manifest.
func FromPacked(images ...ociimage.Image) Source {
	return func(_ context.Context, to *shipment) error {
		for _, image := range images {
			pinned := slices.ContainsFunc(images, func(other ociimage.Image) bool {
				return other.Manifest == image.Manifest && IsDigest(other.Name)
			})
			if err := sendPacked(to, image, !pinned && image.MediaType == types.OCIManifestSchema1); err != nil {
				return fmt.Errorf("%s: %w", image.Name, err)
			}
		}
		return nil
	}
}

func sendPacked(to *shipment, image ociimage.Image, mayChange bool) error {
	var documents [2]bytes.Buffer
	for i, blob := range []cache.Blob{image.Manifest, image.Config} {
		if blob.Size > maxDocument {
			return fmt.Errorf("its document %s is too large", blob.SHA256)
		}
		if err := to.store.CopyTo(&documents[i], blob); err != nil {
			return err
		}
	}
	content, config := documents[0].Bytes(), documents[1].Bytes()
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("reading its manifest: %w", err)
	}
	if _, err := to.readConfig(config); err != nil {
		return err
	}
	changed := false
	for i, layer := range manifest.Layers {
		blob := blobOf(layer)
		if mayChange && layer.MediaType == types.OCIUncompressedLayer && to.store.Packed().Has(blob) {
			changed = true
			err = to.store.Packed().Read(blob, func(packed cache.Blob, content io.Reader) error {
				manifest.Layers[i] = ociimage.Describe(types.OCILayerZStd, packed)
				return to.layer(sha(packed.SHA256), packed.Size, content)
			})
		} else if _, held := to.held(layer.Digest); !held {
			err = to.store.Read(blob, func(content io.Reader) error { return to.layer(layer.Digest, layer.Size, content) })
		}
		if err != nil {
			return err
		}
	}
	if changed {
		if content, err = json.Marshal(manifest); err != nil {
			return err
		}
	}
	return to.image([]string{image.Name}, image.MediaType, content, config)
}
