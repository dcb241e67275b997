// Package images moves container images into and out of a cluster's nodes.
package images

import (
	"archive/tar"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"devk/pkg/driver"
	"devk/pkg/internal/artifact/cache"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/shell"
)

// Nodes are the machines of one cluster.
type Nodes struct {
	Runners []driver.Runner
	Arch    string
	// Store has the scratch space, the log and the reporter.
	Store *cache.Cache
	// Changed, if set, is told of the names that the nodes have gained or lost.
	Changed func(names ...string) error
	// Upkeep, if set, lets builds that nothing needs be freed.
	Upkeep *Upkeep
	// TidiesLater is true if the caller frees those by itself, so that no change has to wait for that.
	TidiesLater bool
}

// done finishes a change of names, which may have left an old build with none.
func (n Nodes) done(ctx context.Context, err error, names ...string) error {
	if err == nil && n.Changed != nil {
		err = n.Changed(names...)
	}
	if err == nil && !n.TidiesLater {
		n.Tidy(ctx)
	}
	return err
}

// Source is where images come from.
type Source func(ctx context.Context, to *shipment) error

// Loaded is the outcome of Load.
type Loaded struct {
	Images []string `json:"images"`
	// Aliases are the other names and the digests that the images had on this computer.
	Aliases   []string `json:"aliases,omitempty"`
	BytesSent int64    `json:"bytesSent"`
}

//go:embed list_blobs.sh
var listBlobs string

// A start loads images as soon as it has asked systemd for containerd.
//
//go:embed await_containerd.sh
var awaitContainerd string

// Load sends images to all nodes at once, and to each only the layers that it lacks.
// If it fails, no name points at anything new. A tag, if given, replaces the image's own names.
func (n Nodes) Load(ctx context.Context, source Source, tag string) (Loaded, error) {
	release, err := n.Upkeep.holdLayers(ctx, files.Shared)
	if err != nil {
		return Loaded{}, err
	}
	loaded, tables, err := n.send(ctx, source, tag)
	release()
	if !slices.ContainsFunc(tables, mayHaveOldBuilds) {
		// Asking the nodes for their images and containers would take a third of a small load's time, and find nothing.
		n.Upkeep = nil
	}
	// A digest that came along unasked is not on record, so it does not keep a build that has lost its tags.
	names := append(slices.Clone(loaded.Images), slices.DeleteFunc(slices.Clone(loaded.Aliases), IsDigest)...)
	return loaded, reason.ImageFailed.Wrap(n.done(ctx, err, names...), "Could not load the image")
}

// send also returns each node's table of names from after the import, if this load is to free old builds.
func (n Nodes) send(ctx context.Context, source Source, tag string) (_ Loaded, tables []*strings.Builder, _ error) {
	to := &shipment{arch: n.Arch, tag: tag, store: n.Store}
	if tag != "" {
		var err error
		if to.tag, err = Normalize(tag); err != nil {
			return Loaded{}, nil, err
		}
	}
	script := awaitContainerd + "ctr --namespace k8s.io images import --local --all-platforms - >/dev/null || exit\n"
	if n.Upkeep != nil && !n.TidiesLater {
		script += "ctr --namespace k8s.io images ls || true"
	}
	var importers, surveys errgroup.Group
	var pipes []*os.File
	finish := sync.OnceValue(func() error {
		for _, pipe := range pipes {
			_ = pipe.Close()
		}
		return importers.Wait()
	})
	defer func() { _, _ = finish(), to.tidy.Wait() }()
	for _, runner := range n.Runners {
		// A real pipe lets an engine's client read with no copy in between.
		reader, writer, err := os.Pipe()
		if err != nil {
			return Loaded{}, nil, fmt.Errorf("making a pipe: %w", err)
		}
		widen(reader)
		node := &recipient{archive: tar.NewWriter(hangUpWriter{writer})}
		table := new(strings.Builder)
		pipes, tables, to.nodes = append(pipes, writer), append(tables, table), append(to.nodes, node)
		importers.Go(func() error {
			defer reader.Close()
			return shell.Pipe(ctx, runner, reader, table, shell.Args(script)...)
		})
		surveys.Go(func() (err error) {
			node.blobs, err = survey(ctx, runner)
			return err
		})
	}
	err := surveys.Wait()
	if err == nil {
		err = source(ctx, to)
	}
	if err == nil {
		err = to.seal()
	}
	if refusal := finish(); refusal != nil && (err == nil || errors.Is(err, errHungUp)) {
		err = refusal
	}
	if to.meter != nil {
		to.meter.Finish(err)
	}
	return to.loaded, tables, err
}

func survey(ctx context.Context, runner driver.Runner) (map[v1.Hash]int64, error) {
	output, err := shell.Output(ctx, runner, awaitContainerd+listBlobs)
	blobs := map[v1.Hash]int64{}
	for line := range strings.Lines(output) {
		hex, size, _ := strings.Cut(strings.TrimSpace(line), " ")
		if size, err := strconv.ParseInt(size, 10, 64); err == nil {
			blobs[sha(hex)] = size
		}
	}
	return blobs, err
}

var errHungUp = errors.New("the node stopped reading")

// hangUpWriter marks its faults, since the node then has the better explanation.
type hangUpWriter struct{ io.Writer }

func (w hangUpWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	if err != nil {
		return n, errHungUp
	}
	return n, nil
}
