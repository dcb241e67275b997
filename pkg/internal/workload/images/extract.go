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
	"devk/pkg/internal/sys/shell"
)

// Extract copies an image from the first node into the Store, and calls it name. The node has it under the name kept.
func (n Nodes) Extract(ctx context.Context, kept, name string) (image ociimage.Image, err error) {
	if err := shell.Pipe(ctx, n.Runners[0], nil, nil, shell.Args(completeScript+`complete "$@"`, kept, name, n.Arch)...); err != nil {
		return image, err
	}
	top, err := n.Manifest(ctx, kept)
	if err != nil {
		return image, err
	}
	own, content := describe(types.MediaType(top.MediaType), top.Content), top.Content
	if own.MediaType.IsIndex() {
		if own, content, err = n.ownPlatform(ctx, content); err != nil {
			return image, err
		}
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(content))
	if err != nil {
		return image, fmt.Errorf("reading the manifest of %s: %w", name, err)
	}
	var blobs []cache.Blob
	for _, wanted := range append([]v1.Descriptor{own, manifest.Config}, manifest.Layers...) {
		blob := blobOf(wanted)
		if blobs = append(blobs, blob); n.Store.Has(blob) {
			continue
		}
		got, err := n.Store.Packed().Put(func(out io.Writer) error { return n.readContent(ctx, wanted.Digest, out) })
		if err != nil {
			return image, err
		} else if got != blob {
			return image, fmt.Errorf("the node's copy of %s does not match its digest", wanted.Digest)
		}
	}
	return ociimage.Image{Name: name, MediaType: own.MediaType, Manifest: blobs[0], Config: blobs[1], Layers: blobs[2:]}, nil
}

// ownPlatform finds the manifest for the nodes' architecture in an index.
func (n Nodes) ownPlatform(ctx context.Context, indexJSON []byte) (v1.Descriptor, []byte, error) {
	var index v1.IndexManifest
	if err := json.Unmarshal(indexJSON, &index); err != nil {
		return v1.Descriptor{}, nil, fmt.Errorf("reading an image's index: %w", err)
	}
	at := slices.IndexFunc(index.Manifests, func(one v1.Descriptor) bool {
		return one.Platform == nil || one.Platform.OS == "linux" && one.Platform.Architecture == n.Arch
	})
	if at < 0 {
		return v1.Descriptor{}, nil, fmt.Errorf("the image has no manifest for linux/%s", n.Arch)
	}
	var content bytes.Buffer
	err := n.readContent(ctx, index.Manifests[at].Digest, &content)
	return index.Manifests[at], content.Bytes(), err
}

func (n Nodes) readContent(ctx context.Context, digest v1.Hash, out io.Writer) error {
	return shell.Pipe(ctx, n.Runners[0], nil, out, "ctr", "--namespace", "k8s.io", "content", "get", digest.String())
}
