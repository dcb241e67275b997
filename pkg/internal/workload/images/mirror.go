package images

import (
	"context"
	"slices"
	"strings"

	"devk/pkg/internal/report/reason"
)

// InCluster returns the full names under which pods know an image that has these names in an engine.
func (e Engine) InCluster(names []string) (all []string) {
	for _, name := range names {
		forms := []string{name}
		if short, built := strings.CutPrefix(name, "localhost/"); built && e == "podman" {
			forms = []string{short, name}
		}
		for _, form := range forms {
			if full, err := Normalize(form); err == nil && !slices.Contains(all, full) {
				all = append(all, full)
			}
		}
	}
	return all
}

// Under reads the image of an ID from the engine. It gets these of its names, and no other.
func (e Engine) Under(id string, names []string, blobs Blobs) Source {
	return func(ctx context.Context, to *shipment) error {
		image, found := e.inspect(ctx, to.store.Log, "sha256:"+id)
		if !found {
			return unknown(names[0], nil)
		}
		image.RepoTags, image.RepoDigests = e.InCluster(names), nil
		return FromHost(HostImage{engineImage: image, engine: e, reference: image.ID, blobs: blobs})(ctx, to)
	}
}

// RemoveUnused takes full names away, but for those of an image that a pod uses. The images themselves are freed as old builds are.
func (n Nodes) RemoveUnused(ctx context.Context, names []string) error {
	inventories, err := n.inventories(ctx)
	if err != nil {
		return reason.ImageFailed.Wrap(err, "Could not list images")
	}
	inUse := imagesInUse(inventories...)
	var unused []string
	for _, name := range names {
		var has, used bool
		for _, node := range inventories {
			for _, image := range node.Images {
				if slices.Contains(image.RepoTags, name) || slices.Contains(image.RepoDigests, name) {
					has = true
					used = used || image.Pinned || inUse[image.ID] ||
						slices.ContainsFunc(image.RepoDigests, func(d string) bool { return inUse[d] })
				}
			}
		}
		if has && !used && !IsKubernetes(name) {
			unused = append(unused, name)
		}
	}
	if len(unused) == 0 {
		return nil
	}
	err = n.onAll(ctx, `ctr --namespace k8s.io images rm "$@"`, unused...)
	return reason.ImageFailed.Wrap(n.done(ctx, err, unused...), "Could not remove {name}", "name", unused[0])
}
