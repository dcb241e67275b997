package cluster

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"devk/pkg/internal/live"
	"devk/pkg/internal/ops"
	"devk/pkg/internal/workload/images"
)

// LoadImage copies an image from this computer's Docker or Podman to all nodes.
func (c *Cluster) LoadImage(ctx context.Context, image string) error {
	return load(ctx, c, image, func(image string, engines []images.Engine) images.Source {
		return images.FromEngines(engines, image, nil)
	})
}

// LoadArchive copies the images of a file that `docker save` wrote, or of an OCI layout, to all nodes.
func (c *Cluster) LoadArchive(ctx context.Context, path string) error {
	return load(ctx, c, path, func(path string, _ []images.Engine) images.Source { return images.FromPath(path) })
}

func load(ctx context.Context, c *Cluster, image string, source func(string, []images.Engine) images.Source) error {
	_, err := ops.LoadImages(ctx, c.env, c.name, ops.ImageLoad{Images: []string{image}, Source: source})
	return c.env.Filter.Error(err)
}

// Images builds, lists and changes the images on a cluster's nodes.
type Images struct {
	env  live.Env
	name string
}

// Images returns a handle on the cluster's images.
func (c *Cluster) Images() Images { return Images{c.env, c.name} }

// EngineSocket returns the path of a socket with the API of "docker" or "podman", as `devk docker-env` does.
// What is built through it is in the cluster.
func (i Images) EngineSocket(ctx context.Context, engine string) (string, error) {
	path, err := ops.OpenEngineSocket(ctx, i.env, i.name, images.Engine(engine))
	return path, i.env.Filter.Error(err)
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

// Build builds an image with this computer's Docker or Podman, or else in the nodes, and puts it on all nodes.
func (i Images) Build(ctx context.Context, build Build) error {
	wanted := images.Build{Tag: build.Tag, Context: cmp.Or(build.Context, "."), File: build.File, Log: cmp.Or(build.Output, io.Discard)}
	for _, name := range slices.Sorted(maps.Keys(build.Args)) {
		wanted.Options = append(wanted.Options, "build-arg="+name+"="+build.Args[name])
	}
	_, err := ops.BuildImage(ctx, i.env, i.name, wanted, false)
	return i.env.Filter.Error(err)
}

// List returns the full names of the images on the nodes, with their tags.
func (i Images) List(ctx context.Context) ([]string, error) {
	listed, err := ops.ListImages(ctx, i.env, i.name)
	return images.Tags(listed), i.env.Filter.Error(err)
}

// Pull has the nodes pull an image from its registry.
func (i Images) Pull(ctx context.Context, image string) error {
	return i.env.Filter.Error(ops.PullImages(ctx, i.env, i.name, []string{image}))
}

// Tag gives an image in the cluster another name.
func (i Images) Tag(ctx context.Context, image, newName string) error {
	return i.env.Filter.Error(ops.TagImage(ctx, i.env, i.name, image, newName))
}

// Save writes an image of the cluster as a tar archive.
func (i Images) Save(ctx context.Context, image string, out io.Writer) error {
	return i.env.Filter.Error(ops.SaveImage(ctx, i.env, i.name, image, out))
}

// Remove removes an image from the nodes.
func (i Images) Remove(ctx context.Context, image string) error {
	return i.env.Filter.Error(ops.RemoveImages(ctx, i.env, i.name, []string{image}))
}

// Prune frees the builds that no name, pod or snapshot needs.
func (i Images) Prune(ctx context.Context) error {
	_, err := ops.PruneImages(ctx, i.env, i.name)
	return i.env.Filter.Error(err)
}

// Registry returns the host and port that begin the names of images in the registry addon, for this computer and for pods alike.
func (i Images) Registry(ctx context.Context) (string, error) {
	address, err := ops.RegistryAddress(ctx, i.env, i.name)
	return address, i.env.Filter.Error(err)
}
