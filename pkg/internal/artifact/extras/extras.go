// Package extras supplies what is no part of Kubernetes: the images and published manifests
// of addons, and BuildKit. Like a kit, most of them can come from either source.
package extras

import (
	"context"
	"errors"
	"path"
	"strings"

	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/kit"
	"devk/pkg/internal/artifact/ociimage"
)

// Image is one program at a pinned version.
type Image struct {
	// Published is the image of the program's makers.
	Published string
	// builtTag replaces Published's tag where the packages source has another version.
	builtTag string
	// build is nil for an image that only its makers can supply.
	build func(ctx context.Context, s Supply) (recipe, error)
}

// Name is the last part of the image's repository.
func (i Image) Name() string {
	name, _, _ := strings.Cut(path.Base(i.Published), ":")
	return name
}

// Supply is where one cluster's images come from.
type Supply struct {
	Store *cache.Cache
	Arch  string
	// Source is where the cluster's kit comes from.
	Source kit.Source
	// Mirror stands in for kit.Registry, if it is set.
	Mirror string
	// HubMirrors are the URLs of registries that stand in for Docker Hub.
	HubMirrors []string
	// SourceOfMore, if set, chooses where an image comes from that the cache lacks. Otherwise that is Source.
	SourceOfMore func(context.Context) kit.Source
}

func (s Supply) record(image Image, source kit.Source) string {
	name := strings.ReplaceAll(path.Base(image.Published), ":", "-")
	return "images/" + name + "-" + s.Arch + "-" + string(source) + ".json"
}

// Cached returns the image if all of it is in the cache, from whichever source.
func (s Supply) Cached(image Image) (ociimage.Image, bool) {
	for _, source := range []kit.Source{s.Source, kit.Upstream, kit.Packages} {
		if cached, ok := cache.ReadRecord[ociimage.Image](s.Store, s.record(image, source)); ok {
			return cached, true
		}
	}
	return ociimage.Image{}, false
}

// Ensure returns the image, and touches the network only if it is not cached.
func (s Supply) Ensure(ctx context.Context, image Image) (fetched ociimage.Image, err error) {
	if cached, ok := s.Cached(image); ok {
		return cached, nil
	}
	if image.build == nil {
		s.Source = kit.Upstream
	} else if s.SourceOfMore != nil {
		s.Source = s.SourceOfMore(ctx)
	}
	if s.Source == kit.Packages {
		fetched, err = s.assemble(ctx, image)
	} else {
		sources := ociimage.ThroughMirrors(image.Published, s.HubMirrors)
		if rest, ours := strings.CutPrefix(image.Published, kit.Registry+"/"); s.Mirror != "" && ours {
			sources = []string{s.Mirror + "/" + rest, s.Mirror + "/" + path.Base(rest)}
		} else if s.Mirror != "" {
			sources = append([]string{s.Mirror + "/" + path.Base(image.Published)}, sources...)
		}
		fetched, err = ociimage.Pull(ctx, s.Store, image.Published, s.Arch, sources...)
	}
	if err != nil {
		return fetched, errors.Join(err, ctx.Err())
	}
	return fetched, cache.WriteRecord(s.Store, s.record(image, s.Source), fetched)
}
