package images

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// engineImage has the fields of `image inspect` that Docker and Podman share.
type engineImage struct {
	ID                    string `json:"Id"`
	RepoTags, RepoDigests []string
	Os, Architecture      string
	RootFS                struct{ Layers []v1.Hash }
	Descriptor            v1.Descriptor
	GraphDriver           struct {
		Name string
		Data struct{ LowerDir, UpperDir string }
	}
}

// names lists the image's tags and then its digests, in full.
func (i engineImage) names() (all []string) {
	for _, name := range slices.Concat(i.RepoTags, i.RepoDigests) {
		if full, err := Normalize(name); err == nil {
			all = append(all, full)
		}
	}
	return all
}

// HostImage is an image that one of this computer's engines has.
type HostImage struct {
	engineImage
	engine Engine
	// reference is what the engine knows the image by. name is the full name that was asked for, or empty if an ID was.
	reference, name string
	// blobs is nil unless there is a way to read the engine's single blobs.
	blobs Blobs
}

func (e Engine) inspect(ctx context.Context, log *slog.Logger, reference string) (engineImage, bool) {
	var found []engineImage
	output, err := e.ask(ctx, log, "image", "inspect", reference)
	if err != nil || json.Unmarshal([]byte(output), &found) != nil || len(found) != 1 {
		return engineImage{}, false
	}
	return found[0], true
}

// podmanName is what `podman build --tag` makes of a name with no registry, which Kubernetes takes for one of Docker Hub's.
func podmanName(full string) (string, bool) {
	return "localhost/" + Familiar(full), strings.HasPrefix(full, hub+"/")
}

// findNamed finds an image of that very name. Podman itself would answer a short name with any image whose name ends in it.
// With mayBeShort, the name may have been written with no registry, so an image that Podman has built under it counts too.
func (e Engine) findNamed(ctx context.Context, log *slog.Logger, full string, mayBeShort bool) (HostImage, bool) {
	references := []string{full}
	if built, has := podmanName(full); has && mayBeShort && e == "podman" {
		references = []string{built, full}
	}
	for _, reference := range references {
		if image, found := e.inspect(ctx, log, reference); found && slices.Contains(image.names(), reference) {
			return HostImage{engineImage: image, engine: e, reference: reference, name: full}, true
		}
	}
	return HostImage{}, false
}

// ForPod finds the image that a pod means by a name, in the first engine that has it.
func ForPod(ctx context.Context, engines []Engine, log *slog.Logger, name string) (HostImage, bool) {
	full, err := Normalize(name)
	if err != nil {
		return HostImage{}, false
	}
	for _, engine := range engines {
		if image, found := engine.findNamed(ctx, log, full, true); found {
			return image, true
		}
	}
	return HostImage{}, false
}

// OnHost reports whether any of the engines has an image of this name.
func OnHost(ctx context.Context, engines []Engine, log *slog.Logger, name string) bool {
	_, found := ForPod(ctx, engines, log, name)
	return found
}

// find takes what a user has typed, which is a name or the start of an ID.
func (e Engine) find(ctx context.Context, log *slog.Logger, typed string) (HostImage, bool) {
	full, err := Normalize(typed)
	if err != nil {
		return HostImage{}, false
	}
	if image, found := e.findNamed(ctx, log, full, !strings.HasPrefix(typed, hub+"/")); found {
		return image, true
	}
	if strings.Trim(strings.TrimPrefix(typed, "sha256:"), "0123456789abcdef") != "" {
		return HostImage{}, false
	}
	image, found := e.inspect(ctx, log, typed)
	return HostImage{engineImage: image, engine: e, reference: image.ID}, found && isIDPrefix(typed, image.ID)
}
