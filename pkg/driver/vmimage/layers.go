package vmimage

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/artifact/ociimage"
)

// snapshot is a layer on top of its parent, under the names that containerd gives them.
type snapshot struct {
	name, parent string
	layer        cache.Blob
}

// splitImages takes out the layers that devk assembled itself, which tar can unpack as
// they are. containerd would hash each three times: minutes, in an emulated builder.
func (i *Image) splitImages() (snapshots []snapshot, rest []ociimage.Image, err error) {
	rest = slices.Clone(i.kit.Manifest.Images)
	if i.kit.Manifest.Source != kit.Packages {
		return nil, rest, nil
	}
	for at, image := range rest {
		var manifest *v1.Manifest
		if err := i.store.Read(image.Manifest, func(content io.Reader) (err error) {
			manifest, err = v1.ParseManifest(content)
			return err
		}); err != nil {
			return nil, nil, fmt.Errorf("reading the manifest of %s: %w", image.Name, err)
		}
		if slices.ContainsFunc(manifest.Layers, func(layer v1.Descriptor) bool { return layer.MediaType != types.OCIUncompressedLayer }) {
			continue
		}
		for _, next := range chain(image.Layers) {
			if !slices.Contains(snapshots, next) {
				snapshots = append(snapshots, next)
			}
		}
		rest[at].Layers = nil
	}
	return snapshots, rest, nil
}

// chain names uncompressed layers by their chain IDs, as the OCI image specification defines them.
func chain(layers []cache.Blob) (snapshots []snapshot) {
	var parent string
	for _, layer := range layers {
		name := "sha256:" + layer.SHA256
		if parent != "" {
			name = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(parent+" "+name)))
		}
		snapshots, parent = append(snapshots, snapshot{name, parent, layer}), name
	}
	return snapshots
}
