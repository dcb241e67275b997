package cluster

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"devk/pkg/internal/ops"
	"devk/pkg/internal/workload/images"
)

// LoadImage copies an image from this computer's Docker or Podman to all nodes.
func (c *Cluster) LoadImage(ctx context.Context, image string) error {
	return c.load(ctx, image, func(image string, engines []images.Engine) images.Source {
		return images.FromEngines(engines, image, nil)
	})
}

// LoadArchive copies the images of a file that `docker save` wrote, or of an OCI layout, to all nodes.
func (c *Cluster) LoadArchive(ctx context.Context, path string) error {
	return c.load(ctx, path, func(path string, _ []images.Engine) images.Source { return images.FromPath(path) })
}

func (c *Cluster) load(ctx context.Context, image string, source func(string, []images.Engine) images.Source) error {
	_, err := ops.LoadImages(ctx, c.env, c.name, ops.ImageLoad{Images: []string{image}, Source: source})
	return c.env.Filter.Error(err)
}

// Build describes an image to build.
type Build struct {
	// Tag is the image's name in the cluster.
	Tag string
	// Context is the folder to build. File is the path of the Dockerfile, if that is not the folder's own.
	Context, File string
	// Args are the values of the Dockerfile's ARGs.
	Args map[string]string
	// Output takes what the builder prints. Nil drops it.
	Output io.Writer
}

// BuildImage builds an image with this computer's Docker or Podman, or else in the nodes, and puts it on all nodes.
func (c *Cluster) BuildImage(ctx context.Context, build Build) error {
	wanted := images.Build{Tag: build.Tag, Context: cmp.Or(build.Context, "."), File: build.File, Log: cmp.Or(build.Output, io.Discard)}
	for _, name := range slices.Sorted(maps.Keys(build.Args)) {
		wanted.Options = append(wanted.Options, "build-arg="+name+"="+build.Args[name])
	}
	_, err := ops.BuildImage(ctx, c.env, c.name, wanted, false)
	return c.env.Filter.Error(err)
}

// Images lists the full names of the images on the nodes, with their tags.
func (c *Cluster) Images(ctx context.Context) ([]string, error) {
	listed, err := ops.ListImages(ctx, c.env, c.name)
	return images.Tags(listed), c.env.Filter.Error(err)
}

// PullImage has the nodes pull an image from its registry.
func (c *Cluster) PullImage(ctx context.Context, image string) error {
	return c.env.Filter.Error(ops.PullImages(ctx, c.env, c.name, []string{image}))
}

// TagImage gives an image in the cluster another name.
func (c *Cluster) TagImage(ctx context.Context, image, newName string) error {
	return c.env.Filter.Error(ops.TagImage(ctx, c.env, c.name, image, newName))
}

// SaveImage writes an image of the cluster as a tar archive.
func (c *Cluster) SaveImage(ctx context.Context, image string, out io.Writer) error {
	return c.env.Filter.Error(ops.SaveImage(ctx, c.env, c.name, image, out))
}

// RemoveImage removes an image from the nodes.
func (c *Cluster) RemoveImage(ctx context.Context, image string) error {
	return c.env.Filter.Error(ops.RemoveImages(ctx, c.env, c.name, []string{image}))
}

// PruneImages frees the builds that no name, pod or snapshot needs.
func (c *Cluster) PruneImages(ctx context.Context) error {
	_, err := ops.PruneImages(ctx, c.env, c.name)
	return c.env.Filter.Error(err)
}
