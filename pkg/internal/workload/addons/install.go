package addons

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"devk/pkg/internal/artifact/ociimage"
	"devk/pkg/internal/kube"
	"devk/pkg/internal/node/agent"
	"devk/pkg/internal/node/provision"
	"devk/pkg/internal/sys/parallel"
	"devk/pkg/internal/workload/images"
)

// Installer acts on one running cluster.
type Installer struct {
	Facts  Facts
	Client *kube.Client
	Nodes  images.Nodes
	// Published reads from the cache the manifests that an addon takes from its makers. It gives none for other addons.
	Published func(Addon) ([]byte, error)
	// Allow is asked before data goes with objects that are removed, and refuses with an error.
	Allow func(held []kube.Identity) error
	// Enabled names the addons that the cluster is to have. No object of theirs is removed.
	Enabled []string
	// RecordsLock is shared by installs that run side by side, since one may pass objects on to another's record.
	RecordsLock *sync.Mutex
}

// Install brings the addon up to date. Unless it is told to insist, it leaves alone
// what it installed before, along with the user's edits. loaded says that the nodes have the images.
func (i Installer) Install(ctx context.Context, addon Addon, cached []ociimage.Image, loaded, insist bool) error {
	if err := i.checkKernel(ctx, addon); err != nil {
		return err
	}
	if err := i.prepareNodes(ctx, addon, true); err != nil {
		return err
	}
	old, err := i.load(ctx, addon)
	if err != nil {
		return err
	}
	objects, err := i.wanted(ctx, addon, cached, old)
	if err != nil {
		return err
	}
	sum := sha256.New()
	for _, object := range objects {
		sum.Write(object.JSON)
	}
	digest := fmt.Sprintf("%x", sum.Sum(nil))
	// An addon that is only a job of the node agent needs no record, but an older devk may have given it objects.
	if old.digest == digest && !insist || len(objects)+len(cached)+len(old.paths) == 0 {
		return nil
	}
	if err := i.allow(i.heldByLeavers(ctx, addon, old, objects)); err != nil {
		return err
	}
	if len(cached) > 0 && !loaded {
		if _, err := i.Nodes.Load(ctx, images.FromCache(cached...), ""); err != nil {
			return err
		}
	}
	applied, err := i.apply(ctx, addon, objects)
	if err != nil {
		return err
	}
	return i.finish(ctx, addon, digest, applied)
}

// wanted lists the objects that the addon is to have in this cluster.
func (i Installer) wanted(ctx context.Context, addon Addon, cached []ociimage.Image, own record) ([]kube.Object, error) {
	var names []string
	for _, image := range cached {
		names = append(names, image.Name)
	}
	published, err := i.Published(addon)
	if err != nil {
		return nil, err
	}
	objects, err := addon.objects(i.Facts, published, names)
	if err != nil {
		return nil, err
	}
	if objects, err = i.dropUnserved(ctx, addon, objects); err != nil {
		return nil, err
	}
	return dropForeignDefinitions(ctx, i.Client, addon, own, objects)
}

// dropUnserved leaves out the objects of newer kinds that this cluster lacks.
func (i Installer) dropUnserved(ctx context.Context, addon Addon, objects []kube.Object) (served []kube.Object, err error) {
	locator := i.Client.Locator()
	for _, object := range objects {
		if slices.Contains(addon.newerKinds, object.Kind) {
			if path, err := locator.Find(ctx, object); err != nil {
				return nil, err
			} else if path == "" {
				continue
			}
		}
		served = append(served, object)
	}
	return served, nil
}

// finish lets go of the objects that have left the addon, and records that the install is complete.
func (i Installer) finish(ctx context.Context, addon Addon, digest string, applied []string) error {
	i.RecordsLock.Lock()
	defer i.RecordsLock.Unlock()
	installed, err := i.load(ctx, addon)
	if err != nil {
		return err
	}
	sorted, err := i.sortLeavers(ctx, addon, installed.paths, applied)
	if err != nil {
		return err
	}
	if err := i.release(ctx, sorted); err != nil {
		return err
	}
	return i.store(ctx, addon, record{digest, append(sorted.kept, among(applied, installed.paths)...)})
}

func (i Installer) prepareNodes(ctx context.Context, addon Addon, enabled bool) error {
	if addon.onNodes == nil {
		return nil
	}
	for _, runner := range i.Nodes.Runners {
		if _, err := provision.Apply(ctx, runner, "", addon.onNodes(i.Facts, enabled)...); err != nil {
			return err
		}
	}
	return nil
}

// Await returns when the addon's workloads are ready and it answers.
func (i Installer) Await(ctx context.Context, addon Addon) error {
	installed, err := i.load(ctx, addon)
	if err != nil {
		return err
	}
	for _, path := range installed.paths {
		if err := i.Client.AwaitRollout(ctx, path); err != nil {
			return err
		}
	}
	if addon.awaitNodes != nil {
		return addon.awaitNodes(ctx, i.Facts, i.Nodes.Runners)
	}
	for _, wanted := range addon.probes {
		if err := wanted.await(ctx, i.Client); err != nil {
			return err
		}
	}
	return nil
}

func (p probe) await(ctx context.Context, client *kube.Client) error {
	// A request for a pod that has gone is never answered, so each try has a limit. That grows, for a slow host.
	patience := time.Second
	return kube.Retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		defer func() {
			if ctx.Err() != nil {
				patience += patience / 2
			}
		}()
		answer, err := client.Request(http.MethodGet, p.path).DoRaw(ctx)
		if err == nil && !bytes.Contains(answer, []byte(p.wants)) {
			err = fmt.Errorf("%s has nothing yet", p.path)
		}
		return err
	})
}

// Uninstall returns when the addon's objects are gone, but for those that another addon has. Data in folders on the node stays.
func (i Installer) Uninstall(ctx context.Context, addon Addon) error {
	if err := i.removeObjects(ctx, addon); err != nil {
		return err
	}
	if err := i.prepareNodes(ctx, addon, false); err != nil {
		return err
	}
	if err := i.releaseJob(ctx, addon); err != nil {
		return err
	}
	return i.Client.Delete(ctx, Records+"/"+addon.RecordName())
}

// releaseJob takes away what the node agents have made for an addon.
func (i Installer) releaseJob(ctx context.Context, addon Addon) error {
	switch {
	case addon.Name == NetworkPolicy:
		return parallel.Each(ctx, i.Nodes.Runners, agent.ReleasePolicies)
	case addon.job != "":
		return agent.Release(ctx, i.Nodes.Runners[0], addon.job)
	}
	return nil
}

func (i Installer) removeObjects(ctx context.Context, addon Addon) error {
	i.RecordsLock.Lock()
	defer i.RecordsLock.Unlock()
	installed, err := i.load(ctx, addon)
	if err != nil || len(installed.paths) == 0 {
		return err
	}
	sorted, err := i.sortLeavers(ctx, addon, installed.paths, nil)
	if err != nil {
		return err
	}
	if err := i.allow(i.heldOfOthers(ctx, installed, sorted.going)); err != nil {
		return err
	}
	// If the removal is cut short, no later install may take the addon for whole.
	if err := i.store(ctx, addon, record{paths: installed.paths}); err != nil {
		return err
	}
	return i.release(ctx, sorted)
}
