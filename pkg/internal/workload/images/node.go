package images

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/sys/shell"
)

// Listed is an image on a node, in the shape of `minikube image ls --format=json`.
type Listed struct {
	ID          string   `json:"id"`
	RepoDigests []string `json:"repoDigests"`
	RepoTags    []string `json:"repoTags"`
	Size        string   `json:"size"`
	// holder is a node that has it.
	holder driver.Runner
}

// List returns the images of all nodes.
func (n Nodes) List(ctx context.Context) ([]Listed, error) {
	lists := make([]struct{ Images []Listed }, len(n.Runners))
	if err := parallel.All(n.Runners, func(i int, runner driver.Runner) error {
		output, err := shell.Output(ctx, runner, "crictl images --output=json")
		if err != nil {
			return err
		}
		return json.Unmarshal([]byte(output), &lists[i])
	}); err != nil {
		return nil, reason.ImageFailed.Wrap(err, "Could not list images")
	}
	all := []Listed{}
	union := func(a, b []string) []string {
		return append([]string{}, slices.Compact(slices.Sorted(slices.Values(append(a, b...))))...)
	}
	for i, list := range lists {
		for _, image := range list.Images {
			if at := slices.IndexFunc(all, func(other Listed) bool { return other.ID == image.ID }); at >= 0 {
				all[at].RepoTags, all[at].RepoDigests = union(all[at].RepoTags, image.RepoTags),
					union(all[at].RepoDigests, image.RepoDigests)
			} else {
				image.holder = n.Runners[i]
				all = append(all, image)
			}
		}
	}
	return all, nil
}

// Tags lists the names of images, in order.
func Tags(images []Listed) []string {
	var tags []string
	for _, image := range images {
		tags = append(tags, image.RepoTags...)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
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
	// An image from Podman came with both forms of its name.
	if twin, has := podmanName(full); has && slices.Contains(image.RepoTags, twin) {
		names = append(names, twin)
	}
	if len(image.RepoTags) <= len(names) || full == image.ID {
		names = slices.Concat(image.RepoTags, image.RepoDigests, []string{image.ID})
	}
	err = n.onAll(ctx, `ctr --namespace k8s.io images rm --sync "$@"`, names...)
	return reason.ImageFailed.Wrap(n.done(ctx, err, names...), "Could not remove {name}", "name", name)
}

// Withdraw takes a tag off the first node, whose next pod of that name then has to pull. It reports whether the node had the name.
// A digest stays, since that never comes to stand for another image.
func (n Nodes) Withdraw(ctx context.Context, name string) (had bool, err error) {
	found, err := shell.Output(ctx, n.Runners[0], shell.Vars("name", name)+withdrawScript)
	return found != "", err
}

//go:embed withdraw.sh
var withdrawScript string

// Tag gives an image another name.
func (n Nodes) Tag(ctx context.Context, name, newName string) error {
	target, err := Normalize(newName)
	if err != nil {
		return err
	}
	image, source, err := n.find(ctx, name)
	if err != nil || source == target {
		return err
	}
	// A pod may have pulled it to only some nodes.
	err = parallel.Each(ctx, n.Runners, func(ctx context.Context, runner driver.Runner) error {
		script := shell.Vars("source", source, "target", target) + `ctr --namespace k8s.io images tag --force "$source" "$target"`
		_, err := shell.Output(ctx, runner, script)
		if err != nil && runner != image.holder {
			if err = n.copy(ctx, image.holder, runner, source); err == nil {
				_, err = shell.Output(ctx, runner, script)
			}
		}
		return err
	})
	return reason.ImageFailed.Wrap(n.done(ctx, err, target), "Could not tag {image}", "image", name)
}

// Pull has every node pull an image, as it would for a pod.
func (n Nodes) Pull(ctx context.Context, name string) error {
	full, err := Normalize(name)
	if err != nil {
		return err
	}
	err = n.onAll(ctx, `crictl pull "$1"`, full)
	return reason.ImageFailed.Wrap(n.done(ctx, err, full), "Could not pull {image}", "image", name)
}

//go:embed complete.sh
var completeScript string

// saving is the command that writes an image as an archive.
func (n Nodes) saving(name string) []string {
	return shell.Args(completeScript+`complete "$1" "$1" "$2"; ctr images export --local --platform "linux/$2" - "$1"`, name, n.Arch)
}

// Save writes an image as an archive that is both Docker's and OCI's.
func (n Nodes) Save(ctx context.Context, name string, out io.Writer) error {
	image, full, err := n.find(ctx, name)
	if err != nil {
		return err
	}
	if err = (Nodes{Runners: []driver.Runner{image.holder}, Arch: n.Arch, Store: n.Store}).refill(ctx, full); err == nil {
		err = shell.Pipe(ctx, image.holder, nil, out, n.saving(full)...)
	}
	return reason.ImageFailed.Wrap(err, "Could not save {image}", "image", name)
}

// copy sends an image from one node to another.
func (n Nodes) copy(ctx context.Context, from, to driver.Runner, name string) error {
	return hostcmd.Feed(func(out io.Writer) error {
		return shell.Pipe(ctx, from, nil, out, n.saving(name)...)
	}, func(archive io.Reader) error {
		_, err := Nodes{Runners: []driver.Runner{to}, Arch: n.Arch, Store: n.Store}.Load(ctx, FromStream(name, archive), "")
		return err
	})
}

// Manifest is what a name stands for on a node.
type Manifest struct {
	MediaType, Digest string
	Content           []byte
}

// Manifest reads that of a full name from the first node.
func (n Nodes) Manifest(ctx context.Context, name string) (manifest Manifest, err error) {
	var out bytes.Buffer
	err = shell.Stream(ctx, n.Runners[0], shell.Vars("name", name)+`
read -r _ type digest _ < <(ctr --namespace k8s.io images ls "name==\"$name\"" | sed 1d)
echo "$type $digest"
ctr --namespace k8s.io content get "$digest"`, &out)
	head, content, _ := bytes.Cut(out.Bytes(), []byte("\n"))
	manifest.MediaType, manifest.Digest, _ = strings.Cut(string(head), " ")
	manifest.Content = content
	return manifest, err
}

// WarnOfLatest points out the names that Kubernetes would pull in spite of a load.
func (n Nodes) WarnOfLatest(names []string) {
	for _, name := range names {
		if strings.HasSuffix(name, ":latest") {
			n.Store.Report.Warn(reason.ImageLatest.New("Kubernetes will try to pull {image} and not use this copy",
				"image", Familiar(name)))
		}
	}
}
