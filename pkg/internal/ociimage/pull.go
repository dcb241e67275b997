package ociimage

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"path"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"devk/pkg/internal/cache"
	"devk/pkg/internal/reason"
)

// Pull fetches the first of sources that can be had, and calls it imageName.
// Logins come from Docker's config and credential helpers.
func Pull(ctx context.Context, store *cache.Cache, imageName, arch string, sources ...string) (Image, error) {
	var first error
	for _, source := range sources {
		image, err := pull(ctx, store, source, arch)
		if err == nil {
			image.Name = imageName
			return image, nil
		}
		if first == nil {
			first = reason.Download.Wrap(err, "Could not pull {image}", "image", source)
		}
	}
	return Image{}, first
}

func pull(ctx context.Context, store *cache.Cache, source, arch string) (Image, error) {
	reference, err := name.ParseReference(source)
	if err != nil {
		return Image{}, err
	}
	repository := reference.Context()
	login, err := authn.Resolve(ctx, authn.DefaultKeychain, repository)
	if err != nil {
		return Image{}, err
	}
	registry, err := transport.NewWithContext(ctx, repository.Registry, login, store.Client.Transport, []string{repository.Scope(transport.PullScope)})
	if err != nil {
		return Image{}, err
	}
	found, err := remote.Image(reference, remote.WithContext(ctx), remote.WithTransport(registry),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
	if err != nil {
		return Image{}, err
	}
	config, err := found.ConfigFile()
	if err != nil {
		return Image{}, err
	}
	if config.Architecture != arch {
		return Image{}, fmt.Errorf("the image is for %s, not %s", config.Architecture, arch)
	}
	image, manifest, err := storeMetadata(store, found)
	if err != nil {
		return Image{}, err
	}

	// Layers go through the cache's downloader, which resumes.
	for i, layer := range manifest.Layers {
		blob, err := store.Download(ctx, cache.Request{
			URL:    fmt.Sprintf("%s://%s/v2/%s/blobs/%s", repository.Scheme(), repository.RegistryStr(), repository.RepositoryStr(), layer.Digest),
			SHA256: layer.Digest.Hex,
			Name:   fmt.Sprintf("%s %d/%d", path.Base(source), i+1, len(manifest.Layers)),
			Client: &http.Client{Transport: registry},
		})
		if err != nil {
			return Image{}, err
		}
		image.Layers = append(image.Layers, blob)
	}
	return image, nil
}

func storeMetadata(store *cache.Cache, found v1.Image) (image Image, manifest *v1.Manifest, err error) {
	put := func(read func() ([]byte, error)) (cache.Blob, error) {
		data, err := read()
		if err != nil {
			return cache.Blob{}, err
		}
		return store.PutReader(bytes.NewReader(data))
	}
	if image.MediaType, err = found.MediaType(); err != nil {
		return Image{}, nil, err
	}
	if image.Manifest, err = put(found.RawManifest); err != nil {
		return Image{}, nil, err
	}
	if image.Config, err = put(found.RawConfigFile); err != nil {
		return Image{}, nil, err
	}
	manifest, err = found.Manifest()
	return image, manifest, err
}
