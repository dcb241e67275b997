package prepared

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/node/etcd"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/node/snapshot"
	"devk/pkg/internal/sys/hostcmd"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/images"
)

// Import is an exported snapshot whose blobs are in a store, and which has been checked from end to end.
type Import struct {
	Description
	// Items are the snapshot's objects, with the names that its nodes had.
	Items []etcd.Item

	store *cache.Cache
}

// Check reads all of a snapshot but its images' layers, which a node's containerd takes as it would a registry's.
func Check(ctx context.Context, store *cache.Cache, d Description) (*Import, error) {
	if !store.Has(d.Blobs()...) {
		return nil, errors.New("it lacks some of its layers")
	}
	checked := &Import{Description: d, store: store}
	var group errgroup.Group
	group.Go(func() (err error) {
		err = store.Read(d.Objects, func(content io.Reader) error { return json.NewDecoder(content).Decode(&checked.Items) })
		if err != nil {
			return fmt.Errorf("reading its objects: %w", err)
		}
		checked.Items, err = portable(checked.Items)
		return err
	})
	for _, node := range d.Nodes {
		group.Go(func() error {
			return parallel.Each(ctx, node.parts(), func(ctx context.Context, part snapshot.Part) error {
				return checked.eachFile(node, part, func(*tar.Header, io.Reader) error { return context.Cause(ctx) })
			})
		})
	}
	return checked, group.Wait()
}

func (i *Import) eachFile(node Node, part snapshot.Part, visit func(*tar.Header, io.Reader) error) error {
	return i.store.Read(node.Parts[string(part)], func(archive io.Reader) error { return eachChecked(part, archive, visit) })
}

// Load gives a node the volumes and images that one of the snapshot's nodes had.
// It tells arrived of the images as the node gets them, and returns what the node has to tell the user, for snapshot.ReadNotes.
func (i *Import) Load(ctx context.Context, node Node, runner driver.Runner, arrived func(images ...string)) (notes string, _ error) {
	saved := snapshot.OnNode{Name: snapshot.Origin, Runner: runner}
	group, beside := errgroup.WithContext(ctx)
	group.Go(func() error {
		holder := images.Nodes{Runners: []driver.Runner{runner}, Arch: i.Arch, Store: i.store}
		// More at once would only starve the control plane, which starts meanwhile.
		lanes, ctx := errgroup.WithContext(beside)
		lanes.SetLimit(max(2, runtime.NumCPU()/2))
		for _, family := range inLoadingOrder(families(node.Images)) {
			lanes.Go(func() error {
				loaded, err := holder.Load(ctx, images.FromPacked(family...), "")
				if err == nil {
					arrived(loaded.Images...)
				}
				return err
			})
		}
		return lanes.Wait()
	})
	group.Go(func() (err error) {
		if err := saved.Begin(beside, node.parts()); err != nil {
			return err
		}
		send := func(archive io.Reader) error { return saved.Write(beside, archive) }
		if err := hostcmd.Feed(func(out io.Writer) error { return i.writeParts(node, out) }, send); err != nil {
			return err
		}
		install := snapshot.Script(snapshot.Origin, snapshot.Stage, snapshot.SetAside, snapshot.Install, snapshot.Tidy)
		notes, err = provision.Output(beside, runner, "systemctl start containerd\n"+install)
		return snapshot.ExplainMounts(err)
	})
	err := group.Wait()
	return notes, err
}

// Keep adds the images that Load has given a node to the node's part of snapshot.Origin. The pods may start meanwhile.
func Keep(ctx context.Context, runner driver.Runner) error {
	_, err := provision.Output(ctx, runner, snapshot.Script(snapshot.Origin, snapshot.PinImages))
	return err
}

// families groups the images that have the same base. containerd unpacks nothing of an archive until it has all of it,
// so each group goes in an archive of its own, and no layer is sent twice.
func families(all []ociimage.Image) (groups [][]ociimage.Image) {
	for _, image := range all {
		at := slices.IndexFunc(groups, func(group []ociimage.Image) bool {
			return len(image.Layers) > 0 && slices.Index(group[0].Layers, image.Layers[0]) == 0
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], image)
	}
	return groups
}

// inLoadingOrder begins with the largest group, which takes the longest. The others follow from the smallest up.
func inLoadingOrder(groups [][]ociimage.Image) [][]ociimage.Image {
	size := func(group []ociimage.Image) (bytes int64) {
		for _, layer := range group[0].Layers {
			bytes += layer.Size
		}
		return bytes
	}
	slices.SortStableFunc(groups, func(a, b []ociimage.Image) int { return cmp.Compare(size(a), size(b)) })
	last := max(0, len(groups)-1)
	return slices.Concat(groups[last:], groups[:last])
}

// writeParts writes the entries anew, so the node's tar sees just what was checked, and not its own reading of the same bytes.
func (i *Import) writeParts(node Node, out io.Writer) error {
	buffered := bufio.NewWriterSize(out, 1<<20)
	archive := tar.NewWriter(buffered)
	for _, part := range node.parts() {
		if err := i.eachFile(node, part, func(header *tar.Header, content io.Reader) error {
			header.Format = tar.FormatPAX
			if err := archive.WriteHeader(header); err != nil {
				return err
			}
			_, err := io.Copy(archive, content)
			return err
		}); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}
