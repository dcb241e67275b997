package images

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/shell"
)

// Listed is an image on a node, in the shape of `minikube image ls --format=json`.
type Listed struct {
	ID          string   `json:"id"`
	RepoDigests []string `json:"repoDigests"`
	RepoTags    []string `json:"repoTags"`
	Size        string   `json:"size"`
}

// List returns the first node's images.
func (n Nodes) List(ctx context.Context) ([]Listed, error) {
	output, err := shell.Output(ctx, n.Runners[0], "crictl images --output=json")
	if err != nil {
		return nil, reason.ImageFailed.Wrap(err, "Could not list images")
	}
	var list struct{ Images []Listed }
	if err := json.Unmarshal([]byte(output), &list); err != nil {
		return nil, fmt.Errorf("reading the list of images: %w", err)
	}
	return list.Images, nil
}

// Tags lists the names of images, in order.
func Tags(images []Listed) []string {
	var tags []string
	for _, image := range images {
		tags = append(tags, image.RepoTags...)
	}
	slices.Sort(tags)
	return tags
}

// find returns an image and the name that containerd has for it, given a name or the start of an ID.
func (n Nodes) find(ctx context.Context, name string) (Listed, string, error) {
	full, err := Normalize(name)
	if err != nil {
		return Listed{}, "", err
	}
	images, err := n.List(ctx)
	if err != nil {
		return Listed{}, "", err
	}
	for _, image := range images {
		if slices.Contains(image.RepoTags, full) || slices.Contains(image.RepoDigests, full) {
			return image, full, nil
		}
	}
	if images := slices.DeleteFunc(slices.Clone(images), func(image Listed) bool { return !isIDPrefix(name, image.ID) }); len(images) == 1 {
		return images[0], images[0].ID, nil
	}
	return Listed{}, "", unknown(name, Tags(images))
}

func (n Nodes) onAll(ctx context.Context, script string, args ...string) error {
	var group errgroup.Group
	for _, runner := range n.Runners {
		group.Go(func() error { return shell.Pipe(ctx, runner, nil, nil, shell.Args(script, args...)...) })
	}
	return group.Wait()
}

// Remove takes a name away, and the image too if that was its last.
func (n Nodes) Remove(ctx context.Context, name string) error {
	image, full, err := n.find(ctx, name)
	if err != nil {
		return err
	}
	names := []string{full}
	if len(image.RepoTags) <= 1 || full == image.ID {
		names = slices.Concat(image.RepoTags, image.RepoDigests, []string{image.ID})
	}
	err = n.onAll(ctx, `ctr --namespace k8s.io images rm --sync "$@"`, names...)
	return reason.ImageFailed.Wrap(err, "Could not remove {name}", "name", name)
}

// Tag gives an image another name.
func (n Nodes) Tag(ctx context.Context, name, newName string) error {
	target, err := Normalize(newName)
	if err != nil {
		return err
	}
	_, source, err := n.find(ctx, name)
	if err != nil || source == target {
		return err
	}
	return reason.ImageFailed.Wrap(n.onAll(ctx, `ctr --namespace k8s.io images tag --force "$1" "$2"`, source, target), "Could not tag {image}", "image", name)
}

// Pull has every node pull an image, as it would for a pod.
func (n Nodes) Pull(ctx context.Context, name string) error {
	full, err := Normalize(name)
	if err != nil {
		return err
	}
	return reason.ImageFailed.Wrap(n.onAll(ctx, `crictl pull "$1"`, full), "Could not pull {image}", "image", name)
}

//go:embed save.sh
var saveScript string

// Save writes an image as an archive that is both Docker's and OCI's.
func (n Nodes) Save(ctx context.Context, name string, out io.Writer) error {
	_, full, err := n.find(ctx, name)
	if err != nil {
		return err
	}
	return reason.ImageFailed.Wrap(shell.Pipe(ctx, n.Runners[0], nil, out, shell.Args(saveScript, full, n.Arch)...), "Could not save {image}", "image", name)
}

// WarnOfLatest points out the names that Kubernetes would pull in spite of a load.
func (n Nodes) WarnOfLatest(names []string) {
	for _, name := range names {
		if strings.HasSuffix(name, ":latest") {
			n.Store.Report.Warn(reason.ImageLatest.New("Kubernetes will try to pull {image} and not use this copy", "image", Familiar(name)))
		}
	}
}
