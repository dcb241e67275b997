package images

import (
	"bytes"
	"log/slog"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/ociimage"
)

func TestPlainLayersTravelCompressedUnlessADigestNamesTheImage(t *testing.T) {
	store := &cache.Cache{Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	plain := bytes.Repeat([]byte("layer"), 100_000)
	layer, err := store.Packed().PutReader(bytes.NewReader(plain))
	if err != nil {
		t.Fatal(err)
	}
	tagged, err := ociimage.Assemble(store, "example.test/app:1", "amd64", v1.Config{}, layer)
	if err != nil {
		t.Fatal(err)
	}
	pinned := tagged
	pinned.Name = "example.test/app@sha256:" + tagged.Manifest.SHA256
	for _, images := range [][]ociimage.Image{{tagged}, {tagged, pinned}} {
		node := &fakeNode{}
		loaded, err := Nodes{Runners: []driver.Runner{node}, Arch: "amd64", Store: store}.Load(t.Context(), FromPacked(images...), "")
		if err != nil || len(loaded.Images) != len(images) || node.received[blobPath(sha(tagged.Config.SHA256))] == nil {
			t.Fatalf("%+v, %v", loaded, err)
		}
		asItWas := len(images) == 2
		hasManifest := node.received[blobPath(sha(tagged.Manifest.SHA256))] != nil
		if node.got(plain) != asItWas || hasManifest != asItWas || loaded.BytesSent == 0 {
			t.Errorf("with %d names, the node got %d bytes, and the same manifest: %t", len(images), loaded.BytesSent, hasManifest)
		}
	}
}
