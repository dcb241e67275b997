package images

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"devk/pkg/driver"
	"devk/pkg/internal/report/reason"
	"devk/pkg/internal/sys/files"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/sys/shell"
)

// Upkeep is what freeing a cluster's old builds takes.
type Upkeep struct {
	// LockPath keeps loads and prunes apart, since a load counts on the layers that it has found on a node.
	LockPath string
	// Asked lists the names that the user has put in the cluster. A digest among them keeps its image, as any tag does.
	Asked func() ([]string, error)
}

func (u *Upkeep) holdLayers(ctx context.Context, mode files.LockMode) (release func(), err error) {
	if u == nil {
		return func() {}, nil
	}
	if release, err = files.Acquire(ctx, u.LockPath, mode, nil); err != nil {
		return nil, fmt.Errorf("locking the cluster's images: %w", err)
	}
	return release, nil
}

// Pruned is the outcome of Prune.
type Pruned struct {
	// Images has the IDs of the images that were removed.
	Images []string `json:"images"`
}

// Prune frees the images that no tag, pod or snapshot needs, and that were not loaded or pulled by their digest on request.
func (n Nodes) Prune(ctx context.Context) (Pruned, error) {
	release, err := n.Upkeep.holdLayers(ctx, files.Exclusive)
	if err != nil {
		return Pruned{}, err
	}
	defer release()
	pruned, err := n.prune(ctx, true)
	return pruned, reason.ImageFailed.Wrap(err, "Could not prune images")
}

// Tidy is a Prune that nobody has asked for, so it waits for nothing, fails nothing, and spares an image that
// is known by a digest unless its repository has a tag on the node, which may have replaced it.
func (n Nodes) Tidy(ctx context.Context) {
	if n.Upkeep == nil {
		return
	}
	lock := flock.New(n.Upkeep.LockPath)
	// A load that is under way tidies up when it ends.
	if held, _ := lock.TryLock(); !held {
		return
	}
	defer func() { _ = lock.Unlock() }()
	if pruned, err := n.prune(ctx, false); err != nil || len(pruned.Images) > 0 {
		n.Store.Log.Debug("freed old builds", "images", pruned.Images, "error", err)
	}
}

func (n Nodes) prune(ctx context.Context, thorough bool) (Pruned, error) {
	asked, err := n.Upkeep.Asked()
	if err != nil {
		return Pruned{}, err
	}
	inventories, err := n.inventories(ctx)
	if err != nil {
		return Pruned{}, err
	}
	// A pod may move, so an image that it uses on one node stays on all.
	inUse := imagesInUse(inventories...)
	freed := make([][]Listed, len(n.Runners))
	err = parallel.All(n.Runners, func(i int, runner driver.Runner) error {
		unneeded := inventories[i].unneeded(inUse, asked, thorough)
		if len(unneeded) == 0 {
			return nil
		}
		args := []string{"--sync=" + strconv.FormatBool(thorough)}
		for _, image := range unneeded {
			args = append(append(args, image.RepoDigests...), image.ID)
		}
		if err := shell.Pipe(ctx, runner, nil, nil, shell.Args(`ctr --namespace k8s.io images rm "$@"`, args...)...); err != nil {
			return err
		}
		freed[i] = unneeded
		return nil
	})
	pruned := Pruned{Images: []string{}}
	for _, image := range slices.Concat(freed...) {
		if !slices.Contains(pruned.Images, image.ID) {
			pruned.Images = append(pruned.Images, image.ID)
		}
	}
	return pruned, err
}

//go:embed inventory.sh
var inventoryScript string

// inventory is what one node has.
type inventory struct {
	Images []struct {
		Listed
		Pinned bool
	}
	// Containers include those that have ended, for as long as their pods exist.
	Containers []struct{ ImageRef, ImageID string }
	// manifests has the digest behind each name, including the names under which snapshots keep images.
	manifests map[string]string
}

func (n Nodes) inventories(ctx context.Context) ([]inventory, error) {
	all := make([]inventory, len(n.Runners))
	return all, parallel.All(n.Runners, func(i int, runner driver.Runner) (err error) {
		all[i], err = takeInventory(ctx, runner)
		return err
	})
}

func takeInventory(ctx context.Context, runner driver.Runner) (found inventory, err error) {
	output, err := shell.Output(ctx, runner, inventoryScript)
	if err != nil {
		return found, err
	}
	text := strings.NewReader(output)
	documents := json.NewDecoder(text)
	for range 2 {
		if err := documents.Decode(&found); err != nil {
			return found, fmt.Errorf("reading the node's images and containers: %w", err)
		}
	}
	table, err := io.ReadAll(io.MultiReader(documents.Buffered(), text))
	found.manifests = parseDigests(string(table))
	return found, err
}

func imagesInUse(inventories ...inventory) map[string]bool {
	inUse := map[string]bool{}
	for _, node := range inventories {
		for _, container := range node.Containers {
			inUse[container.ImageRef], inUse[container.ImageID] = true, true
		}
	}
	return inUse
}

// keptByName reports of each manifest whether one of its names keeps it, and of each repository whether it has a tag.
func keptByName(manifests map[string]string, asked []string) (named, tagged map[string]bool) {
	named, tagged = map[string]bool{}, map[string]bool{}
	for name, manifest := range manifests {
		isSnapshots := strings.Contains(name, snapshotMark)
		isTag := !isSnapshots && !IsDigest(name) && !strings.HasPrefix(name, "sha256:")
		named[manifest] = named[manifest] || isTag || isSnapshots || IsDigest(name) && slices.Contains(asked, name)
		if isTag {
			tagged[name[:max(0, strings.LastIndex(name, ":"))]] = true
		}
	}
	return named, tagged
}

// mayHaveOldBuilds is false only if containerd's table of names shows that a tag or a snapshot keeps every image.
func mayHaveOldBuilds(table *strings.Builder) bool {
	named, _ := keptByName(parseDigests(table.String()), nil)
	return len(named) == 0 || slices.Contains(slices.Collect(maps.Values(named)), false)
}

func (v inventory) unneeded(inUse map[string]bool, asked []string, thorough bool) (unneeded []Listed) {
	named, tagged := keptByName(v.manifests, asked)
	isListed := func(name string) bool { return v.manifests[name] != "" }
	isNeeded := func(name string) bool {
		repository, _, isDigest := strings.Cut(name, "@")
		return inUse[name] || named[v.manifests[name]] || isDigest && !thorough && !tagged[repository]
	}
	for _, image := range v.Images {
		// Kubernetes' view may lag behind containerd's, so both must agree that an image is there and has no tag.
		names := append([]string{image.ID}, image.RepoDigests...)
		if len(image.RepoTags) == 0 && !image.Pinned && slices.ContainsFunc(names, isListed) && !slices.ContainsFunc(names, isNeeded) {
			unneeded = append(unneeded, image.Listed)
		}
	}
	return unneeded
}
