package images

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"devk/pkg/internal/report/reason"
)

// Blobs opens one of an engine's by its digest, or fails with fs.ErrNotExist. It has to be read in order, before ctx ends.
type Blobs func(ctx context.Context, digest string) (*io.SectionReader, error)

// byLayers returns a source that reads only the layers which the nodes lack, or nil if the engine's store allows none.
func (h HostImage) byLayers() Source {
	if store, ok := overlayOf(h.engine, h.engineImage); ok {
		return store.send
	}
	// Only Docker's containerd store describes an image so.
	if h.blobs != nil && h.Descriptor.Digest.Hex != "" {
		return h.sendBlobs
	}
	return nil
}

// sendBlobs reads the engine's store as an OCI layout that has this one image.
func (h HostImage) sendBlobs(ctx context.Context, to *shipment) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	root := v1.Descriptor{MediaType: h.Descriptor.MediaType, Digest: h.Descriptor.Digest, Size: h.Descriptor.Size}
	index, err := json.Marshal(v1.IndexManifest{Manifests: []v1.Descriptor{root}})
	if err != nil {
		return err
	}
	err = layout{to: to, seen: &tally{}, open: func(name string) (*io.SectionReader, error) {
		if hex, isBlob := strings.CutPrefix(name, "blobs/sha256/"); isBlob {
			return h.blobs(ctx, sha(hex).String())
		}
		return io.NewSectionReader(bytes.NewReader(index), 0, int64(len(index))), nil
	}}.send()
	// A failure with a reason would be final, and `docker save` may yet find what is missing here.
	if _, final := errors.AsType[*reason.Error](err); final {
		return errors.New(err.Error())
	}
	return err
}
